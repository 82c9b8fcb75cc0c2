mod lesson_planner {
    use crate::support::*;

    #[data]
    #[derive(Clone, Default)]
    struct Lesson {
        drafts: Vec<String>,
        critiques: Vec<String>,
        critiques_remaining: i32,
    }

    /// Saves a draft.
    #[tool]
    fn save_draft(text: String, ctx: &mut Lesson) -> &'static str {
        ctx.drafts.push(text);
        "Draft saved."
    }

    /// Saves a critique.
    #[tool]
    fn save_critique(text: String, ctx: &mut Lesson) -> Goto<(drafter, coordinator)> {
        ctx.critiques.push(text);
        ctx.critiques_remaining -= 1;
        match ctx.critiques_remaining {
            0.. => drafter::goto("Critique saved."),
            _ => coordinator::goto("Critique saved."),
        }
    }

    agents!(coordinator, drafter[save_draft], critic[save_critique]);

    swarm! {
        Planner(ctx: Lesson) {
            agents: [coordinator, drafter, critic];
            start: coordinator;
            coordinator -> drafter when "An outline is needed." if ctx.critiques_remaining != 0;
            drafter -> critic when "A saved draft awaits comment." if ctx.critiques_remaining != 0;
            critic -> drafter when "The draft needs rework.";
            drafter then coordinator;
            critic then coordinator;
            default then end;
        }
    }

    #[tokio::test]
    async fn a_counter_guards_the_review_loop() {
        let draft = |text| call("save_draft", json!({ "text": text }));
        let critique = |text| call("save_critique", json!({ "text": text }));
        let model = script([
            to("drafter"),
            draft("Tides v1"),
            to("critic"),
            critique("Add an experiment"),
            draft("Tides v2"),
            to("critic"),
            critique("Shorten the opening"),
            draft("Tides v3"),
            say("The third draft is ready."),
            say("Approved."),
        ]);
        let lesson = Lesson { critiques_remaining: 2, ..Lesson::default() };
        let mut chat = Planner::new(model.model()).conversation(lesson);
        let turn = chat.send("Prepare a class about tides.").await.unwrap();

        let (drafts, reviews) = ("drafter: save_draft >critic", "critic: save_critique >drafter");
        let last = "drafter: save_draft";
        let first = "coordinator: >drafter";
        assert_eq!(
            offers(&model),
            [first, drafts, drafts, reviews, drafts, drafts, reviews, last, last, "coordinator:"]
        );
        assert_eq!(chat.context().drafts, ["Tides v1", "Tides v2", "Tides v3"]);
        assert_eq!(chat.context().critiques, ["Add an experiment", "Shorten the opening"]);
        assert_eq!(chat.context().critiques_remaining, 0);
        assert_eq!((turn.agent(), turn.outcome()), ("coordinator", Outcome::Ended));
    }
}

mod classify_and_route {
    use crate::support::*;

    /// Sorts a request.
    #[tool]
    fn sort_request(text: &str) -> Goto<(repairs, enquiries)> {
        match text.contains("frozen") {
            true => repairs::goto("Sorted as a fault."),
            false => enquiries::goto("Sorted as a question."),
        }
    }

    agents!(sorter[sort_request], repairs, enquiries);

    swarm! { Desk() { agents: [sorter, repairs, enquiries]; start: sorter; default then auto; } }

    #[tokio::test]
    async fn the_manager_is_asked_only_after_plain_text() {
        let model = script([
            call("sort_request", json!({ "text": "My till screen is frozen." })),
            say("Hold the power key for ten seconds."),
            say("user"),
            say("Happy to hear it."),
            say("user"),
        ]);
        let mut chat = Desk::new(model.model()).conversation(());
        chat.send("My till screen is frozen.").await.unwrap();
        assert_eq!(model.requests().len(), 3);
        let turn = chat.send("That worked.").await.unwrap();

        assert_eq!(
            offers(&model),
            ["sorter: sort_request", "repairs:", "(manager):", "repairs:", "(manager):"]
        );
        assert_eq!(results(&chat), ["Sorted as a fault."]);
        assert_eq!((turn.agent(), turn.text()), ("repairs", "Happy to hear it."));
    }
}

mod guard_flips {
    use crate::support::*;

    #[data]
    #[derive(Clone)]
    struct Door {
        open: bool,
    }

    /// Unlocks the door.
    #[tool]
    fn unlock(ctx: &mut Door) -> &'static str {
        ctx.open = true;
        "Unlocked."
    }

    /// Locks the door.
    #[tool]
    fn lock(ctx: &mut Door) -> &'static str {
        ctx.open = false;
        "Locked."
    }

    agents!(porter[unlock, lock], vault);

    swarm! {
        Museum(ctx: Door) {
            agents: [porter, vault];
            start: porter;
            porter -> vault when "The visitor may enter." if ctx.open;
            default then end;
        }
    }

    #[tokio::test]
    async fn a_handoff_comes_and_goes_with_its_guard() {
        let turns = ["unlock", "lock", "unlock", "transfer_to_vault"].map(|name| calls([name]));
        let model = script(turns).then(say("Welcome in."));
        let mut chat = Museum::new(model.model()).conversation(Door { open: false });
        let turn = chat.send("May I come in?").await.unwrap();

        let (shut, open) = ("porter: unlock lock", "porter: unlock lock >vault");
        assert_eq!(offers(&model), [shut, open, shut, open, "vault:"]);
        assert!(chat.context().open);
        assert_eq!((turn.agent(), turn.outcome()), ("vault", Outcome::Ended));
    }
}

mod after_work {
    use crate::support::*;

    agents!(thinker, relay, asker, closer, opener, helper);

    swarm! {
        Kinds() {
            agents: [thinker, relay, asker, closer];
            start: thinker;
            thinker -> relay when "Thinking is finished.";
            asker -> closer when "The user agreed.";
            thinker then stay;
            relay then asker;
            asker then user;
            closer then end;
        }
    }

    swarm! {
        Defaults() {
            agents: [opener, helper, closer];
            start: opener;
            helper -> closer when "Details are complete.";
            opener then helper;
            closer then end;
            default then user;
        }
    }

    #[tokio::test]
    async fn each_kind_of_rule_follows_plain_text() {
        let model = script([
            say("Perhaps a bird."),
            to("relay"),
            say("The idea is Petrel."),
            say("Will Petrel do?"),
            to("closer"),
            say("Petrel it is."),
        ]);
        let mut chat = Kinds::new(model.model()).conversation(());
        assert_eq!(chat.send("Name my boat.").await.unwrap().text(), "Will Petrel do?");
        let turn = chat.send("Yes.").await.unwrap();

        let (thinks, asks) = ("thinker: >relay", "asker: >closer");
        assert_eq!(offers(&model), [thinks, thinks, "relay:", asks, asks, "closer:"]);
        assert_eq!((turn.agent(), turn.outcome()), ("closer", Outcome::Ended));
    }

    #[tokio::test]
    async fn the_default_covers_only_agents_without_a_rule() {
        let model =
            script([say("Case opened."), say("Which colour?"), to("closer"), say("Case closed.")]);
        let mut chat = Defaults::new(model.model()).conversation(());
        assert_eq!(chat.send("I lost a glove.").await.unwrap().text(), "Which colour?");
        let turn = chat.send("Green.").await.unwrap();

        assert_eq!(offers(&model), ["opener:", "helper: >closer", "helper: >closer", "closer:"]);
        assert_eq!((turn.agent(), turn.outcome()), ("closer", Outcome::Ended));
    }
}

mod context_condition {
    use crate::support::*;

    #[data]
    #[derive(Clone, Default)]
    struct Report {
        urgent: bool,
        daytime: bool,
    }

    /// Marks the report as urgent.
    #[tool]
    fn flag(ctx: &mut Report) -> &'static str {
        ctx.urgent = true;
        "Flagged."
    }

    agents!(intake[flag], dispatch, day_crew, night_crew);

    swarm! {
        Plumbers(ctx: Report) {
            agents: [intake, dispatch, day_crew, night_crew];
            start: intake;
            intake => dispatch if ctx.urgent;
            dispatch => day_crew if ctx.daytime;
            dispatch => night_crew if ctx.urgent;
            dispatch => day_crew if ctx.urgent;
            intake then user;
            default then end;
        }
    }

    #[tokio::test]
    async fn the_first_true_condition_transfers_without_a_request() {
        let model = script([calls(["flag"]), say("We are on the way.")]);
        let mut chat = Plumbers::new(model.model()).conversation(Report::default());
        let turn = chat.send("A pipe has burst.").await.unwrap();

        assert_eq!(offers(&model), ["intake: flag", "night_crew:"]);
        assert_eq!(transfers(&chat), ["intake>dispatch redirect", "dispatch>night_crew redirect"]);
        assert!(chat.context().urgent && !chat.context().daytime);
        assert_eq!((turn.agent(), turn.outcome()), ("night_crew", Outcome::Ended));
    }
}
