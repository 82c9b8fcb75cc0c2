//! Flow strings.

use swarm_core::Graph;
use swarm_core::builder::{BuildError, BuildErrorKind as Kind, MAX_FLOW_LENGTH, SwarmBuilder};
use swarm_core::json;

use crate::support::{assert_says, echo, plain};

const NAMES: [&str; 14] = [
    "Director",
    "Worker 1",
    "Worker 2",
    "Qa",
    "QA",
    "修理",
    "Rédacteur",
    "Devil's Advocate",
    "Bond",
    "Bond Yield Analyst",
    "Each Way",
    "Research, Inc. (EU)",
    "a -> \"b\" \\",
    "repeat",
];

fn parse(flow: &str) -> Result<Graph, BuildError> {
    let lists = json!({ "properties": { "a": {}, "b": {} } });
    SwarmBuilder::new("Test")
        .add_agents(NAMES.map(plain))
        .add_tool(echo(lists))
        .flow("main", flow)
        .graph()
}

#[track_caller]
fn canonical(flow: &str) -> String {
    parse(flow).unwrap().outline("main").unwrap().to_string()
}

#[test]
fn strings_work_as_people_type_them() {
    for typed in [
        "Director -> Worker 1, Worker 2",
        "Director->Worker 1,Worker 2",
        "  Director  - >  Worker   1 ,\tWorker 2 ;\n",
        "\u{feff}Director\r\n  → Worker\u{a0}1,\r\n    Worker\n2",
        "director —> WORKER 1， worker ２",
        "\"Director\" --> 'Worker 1', “Worker 2”",
        "Director ➡️ `Worker 1`、Worker 2",
    ] {
        assert_eq!(canonical(typed), "Director -> Worker 1, Worker 2", "{typed:?}");
    }
    for (typed, expected) in [
        ("Re\u{301}dacteur→修理 -> Devil's Advocate", "Rédacteur -> 修理 -> \"Devil's Advocate\""),
        ("Bond -> bond yield analyst Yield Bond", "Bond -> \"Bond Yield Analyst\" yield Bond"),
        ("each way -> echo -> Each QA", "\"Each Way\" -> echo -> each QA"),
        ("Qa -> User -> repeat Repeat 2 times", "Qa -> user -> \"repeat\" repeat 2"),
        (
            "Qa -> QA -> echo（Qa，QA,） yield QA repeat 3",
            "Qa -> QA -> echo(Qa, QA) repeat 3 yield QA",
        ),
    ] {
        assert_eq!(canonical(typed), expected);
    }
}

#[test]
fn an_unknown_name_gets_a_caret_and_a_suggestion() {
    let expected = "\
`Wroker 2` is not an agent, a tool or a flow of this swarm
  in flow `main`, line 2, column 12:
      -> 修理 -> Wroker 2
                 ^^^^^^^^
  help: did you mean `Worker 2`?";
    assert_eq!(parse("Director\n  -> 修理 -> Wroker 2").unwrap_err().to_string(), expected);
}

#[test]
fn each_mistake_names_its_cause_and_its_place() {
    for (flow, kind, place, cause) in [
        (" \n", Kind::Syntax, None, "this flow is empty"),
        ("Qa -> -> Bond", Kind::Syntax, Some("-> ->"), "empty stage"),
        ("Qa ->", Kind::Syntax, Some("->"), "dangling arrow: no step follows"),
        ("→ Qa", Kind::Syntax, Some("→"), "dangling arrow: no step comes before"),
        ("Qa, -> Bond", Kind::Syntax, Some(","), "no step follows this comma"),
        ("Qa -> , Bond", Kind::Syntax, Some(","), "no step comes before this comma"),
        ("Qa -> (Bond, QA)", Kind::Syntax, Some("("), "brackets do not group"),
        ("Qa -> echo(Qa", Kind::Syntax, Some("("), "never closed"),
        ("Qa -> echo(Qa(Qa))", Kind::Syntax, Some("("), "do not nest"),
        ("Qa -> \"Bond", Kind::Syntax, Some("\""), "never closed"),
        ("Qa => Bond", Kind::Syntax, Some("=>"), "join steps with `->`"),
        ("Qa -> each", Kind::Syntax, Some("each"), "the name of a step must follow"),
        ("Qa repeat 0", Kind::Syntax, Some("repeat 0"), "from 1 up"),
        ("Qa repeat 2 -> Bond", Kind::Syntax, Some("->"), "come last"),
        ("Qa repeat 2 until done", Kind::Syntax, Some("until"), "the builder's `until`"),
        ("Qa yield Bond", Kind::UnknownName, Some("Bond"), "not a step of this flow"),
        ("Qa, echo(Qa)", Kind::UnknownName, Some("Qa"), "not a step in an earlier stage"),
        ("Director\nBond", Kind::UnknownName, Some("Director\nBond"), "put `->` or `,` between"),
        ("Qa -> H", Kind::UnknownName, Some("H"), "is written `user`"),
        (
            "Research, Inc. (EU)",
            Kind::UnknownName,
            Some("Research"),
            "mean `\"Research, Inc. (EU)\"`",
        ),
        ("Bond -> qa", Kind::AmbiguousName, Some("qa"), "did you mean `Qa` or `QA`?"),
        ("Bond -> Qa -> bond", Kind::Wiring, Some("bond"), "`Bond` is a step of `main` twice"),
        ("Bond, user", Kind::Wiring, Some("user"), "cannot run in parallel"),
        ("Bond -> main", Kind::Wiring, Some("main"), "a step of itself"),
    ] {
        let error = parse(flow).unwrap_err();
        assert_eq!((error.kind(), error.span().map(|span| &flow[span])), (kind, place), "{error}");
        assert_says(error, cause);
    }
}

#[test]
fn an_error_cannot_steer_a_terminal_or_flood_it() {
    let shown =
        parse(&format!("Qa -> \x1b[2J\u{202e}{}", "x".repeat(60_000))).unwrap_err().to_string();
    assert!(!shown.contains(['\x1b', '\u{202e}']) && shown.len() < 1000, "{shown}");
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    assert_says(parse(&"x".repeat(50 << 20)).unwrap_err(), "the limit is 65536");
    assert_says(parse(&["user"; 1001].join("->")).unwrap_err(), "more than 1000 steps");
    assert!(parse(&["user"; 1000].join("->")).is_ok());
    for filler in ["(", "-", "- ", "each ", "yield ", "Bond yield ", "'"] {
        assert!(parse(&filler.repeat(MAX_FLOW_LENGTH / filler.len())).is_err());
    }

    let layers = |depth: usize, width: usize| {
        let mut builder = SwarmBuilder::<()>::new("Layers");
        for (level, place) in (0..depth).flat_map(|level| (0..width).map(move |it| (level, it))) {
            let inner: Vec<_> = (0..width).map(|it| format!("{}.{it}", level + 1)).collect();
            let flow = if level + 1 == depth { "Qa".into() } else { inner.join(", ") };
            builder.flow(&format!("{level}.{place}"), flow);
        }
        builder.add_agent(plain("Qa")).graph()
    };
    assert!(layers(12, 1).is_ok());
    assert_says(layers(13, 1).unwrap_err(), "more than 12 deep");
    assert_says(layers(12, 10).unwrap_err(), "more than 1000 steps");
}

#[test]
fn any_flow_survives_any_spelling_and_its_own_outline() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..250 {
        let mut names = NAMES.to_vec();
        random.shuffle(&mut names);
        names.truncate(random.usize(1..8));
        let (mut typed, mut stages) = (String::new(), vec![Vec::new()]);
        for (place, name) in names.iter().enumerate() {
            if place > 0 && random.bool() {
                typed += random.choice(["->", "→", "-->", "- >"]).unwrap();
                stages.push(Vec::new());
            } else if place > 0 {
                typed += random.choice([",", "，"]).unwrap();
            }
            let bare = !name.contains([',', '>']) && random.bool();
            let spelt = if bare { name.to_string() } else { format!("{name:?}") };
            let space = random.choice([" ", "  ", "\n", "\r\n\t", "\u{3000}"]).unwrap();
            let padding = random.choice(["", space]).unwrap();
            typed += &format!("{padding}{}{padding}", spelt.replace(' ', space));
            stages.last_mut().unwrap().push(*name);
        }
        let rounds = random.bool().then(|| random.usize(1..9));
        typed += &rounds.map_or(String::new(), |rounds| format!(" repeat {rounds}"));

        let graph = parse(&typed).unwrap();
        let outline = graph.outline("main").unwrap();
        assert_eq!(outline.steps().map(|step| step.name()).collect::<Vec<_>>(), names);
        for (stage, names) in stages.iter().enumerate() {
            let step = outline.step(names[0]).unwrap();
            assert_eq!(step.before(), stages[..stage].last().cloned().unwrap_or_default());
            assert_eq!(step.alongside(), names[1..]);
            assert_eq!(step.after(), stages.get(stage + 1).cloned().unwrap_or_default());
        }
        assert_eq!(graph.flows[0].repeat.as_ref().map(|repeat| repeat.rounds), rounds);
        assert_eq!(canonical(&outline.to_string()), outline.to_string());
    }
}

#[test]
fn any_text_gives_a_flow_or_an_error_that_points_into_it() {
    let words =
        "Qa|Bond|修理|echo|user|each|repeat|yield|until|2|->|->|→|,|(|)|\"|“|'|\\|-|>|=|;|é|\n|\r";
    let words: Vec<_> = words.split('|').collect();
    let mut random = fastrand::Rng::with_seed(5);
    let mut parsed = 0;
    for _ in 0..1200 {
        let pieces = (0..random.u8(1..8))
            .map(|_| [words[random.usize(..words.len())], &" "[random.usize(..2)..]]);
        let text: String = pieces.flatten().collect();
        match parse(&text) {
            Ok(graph) => {
                let outline = graph.outline("main").unwrap().to_string();
                assert_eq!(canonical(&outline), outline);
                parsed += 1;
            }
            Err(error) => {
                assert!(error.span().is_none_or(|span| text.get(span).is_some()), "{text:?}");
                assert_says(&error, "in flow `main`");
            }
        }
    }
    assert!(parsed > 20, "{parsed}");
}
