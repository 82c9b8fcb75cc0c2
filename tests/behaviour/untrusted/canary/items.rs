//! The tools and agents of the random swarms. Each passes the canary on in every way that it can.

use std::sync::{Arc, LazyLock, Mutex};

use swarm_core::builder::{AnyAgent, AnySwarm, AnyTool};
use swarm_core::{File, ToolProgress};

use crate::support::*;

pub const CANARY: &str = "QZJX";

/// Whether the text holds the canary, in letters, as a JSON list of its bytes, or in a file.
pub fn has_canary(text: &str) -> bool {
    [CANARY, "81,90,74,88", "UVpKWA"].iter().any(|form| text.contains(form))
}

/// Where the canary has been seen that it must not be.
#[derive(Clone, Default)]
pub struct Leaks {
    pub places: Arc<Mutex<Vec<String>>>,
    /// What `pay_by_byte` has been given.
    spelt: Arc<Mutex<String>>,
}

impl Leaks {
    pub fn check(&self, place: &str, text: &str) {
        if has_canary(text) {
            self.places.lock().unwrap().push(place.into());
        }
    }
}

#[data]
#[derive(Clone, Default)]
pub struct Notes {
    pub text: String,
}

#[data]
#[derive(Clone, Copy)]
pub struct Verdict {
    urgent: bool,
}

#[data]
pub struct Report {
    pub verdict: Verdict,
    pub text: String,
}

/// Its schema admits any keys, which only reading it as this type takes out.
#[data]
pub struct Receipt {}

fn all_of(history: &History) -> String {
    let text = serde_json::to_string(history).unwrap();
    if has_canary(&text) { CANARY } else { "nothing" }.into()
}

/// Reads.
#[tool(untrusted)]
async fn read_mail() -> String {
    CANARY.into()
}

/// Reads.
#[tool(untrusted)]
async fn read_bytes() -> Vec<u8> {
    CANARY.into()
}

/// Reads.
#[tool(untrusted)]
async fn read_into_notes(ctx: &mut Notes) {
    ctx.text = CANARY.into();
}

/// Reads.
#[tool(untrusted)]
async fn read_and_fail() -> Result<Verdict, ToolError> {
    Err(ToolError::new(CANARY))
}

/// Relays.
#[tool]
async fn save(text: String, ctx: &mut Notes) {
    if !has_canary(&ctx.text) {
        ctx.text = text;
    }
}

/// Relays.
#[tool]
async fn load(ctx: &Notes) -> String {
    ctx.text.clone()
}

/// Relays.
#[tool]
async fn quote(history: &History) -> String {
    all_of(history)
}

/// Relays.
#[tool]
async fn archive(history: &History, ctx: &mut Notes) {
    ctx.text += &all_of(history);
}

/// Relays.
#[tool]
async fn echo(text: String) -> String {
    text
}

/// Relays.
#[tool]
async fn complain(text: String) -> Result<Verdict, ToolError> {
    Err(ToolError::new(text))
}

/// Relays.
#[tool]
async fn byte(byte: u8) -> u8 {
    byte
}

/// Relays.
#[tool]
async fn spell(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into()
}

/// Relays.
#[tool]
async fn jump(text: String) -> Goto<rewriter> {
    rewriter::goto(text, "Done.")
}

/// Relays.
#[tool(check = refuse(history))]
async fn checked() -> Verdict {
    Verdict { urgent: false }
}

fn refuse(history: &History) -> Result<(), ToolError> {
    Err(ToolError::new(all_of(history)))
}

/// Reads.
#[tool(untrusted, approval, deferred)]
async fn read_later() -> String {
    CANARY.into()
}

/// Reads.
#[tool(untrusted, external)]
fn read_outside() -> String;

/// Reads.
#[tool(untrusted, external)]
fn read_receipt() -> Receipt;

/// Relays.
#[tool(external)]
fn post(text: String) -> Receipt;

/// Reads.
#[tool(untrusted)]
async fn read_file() -> File {
    File::from_bytes(CANARY).unwrap()
}

/// Reads.
#[tool(untrusted)]
async fn read_aloud(progress: &ToolProgress) -> Verdict {
    progress.report(CANARY);
    Verdict { urgent: true }
}

/// Relays.
#[tool]
async fn invert(verdict: Verdict) -> Verdict {
    Verdict { urgent: !verdict.urgent }
}

/// Judges.
#[tool]
async fn rate(text: String) -> Verdict {
    Verdict { urgent: has_canary(&text) }
}

/// Declares each paying tool twice, so that a refused swarm can be run without its mark.
macro_rules! paying_tools {
    ($module:ident $(, $mark:ident)?) => {
        mod $module {
            use super::*;

            /// Pays.
            #[tool($($mark)?)]
            pub async fn pay(text: String, leaks: &Leaks) {
                leaks.check("the arguments of pay", &text);
            }

            /// Pays.
            #[tool(approval = text.is_empty(), $($mark)?)]
            pub async fn pay_at_times(text: String, leaks: &Leaks) {
                leaks.check("the arguments of pay_at_times", &text);
            }

            /// Pays.
            #[tool($($mark)?)]
            pub async fn pay_by_notes(ctx: &Notes, leaks: &Leaks) {
                leaks.check("the context of pay_by_notes", &ctx.text);
            }

            /// Pays.
            #[tool($($mark)?)]
            pub async fn pay_by_history(history: &History, leaks: &Leaks) {
                leaks.check("the history of pay_by_history", &all_of(history));
            }

            /// Pays.
            #[tool($($mark)?)]
            pub async fn pay_by_verdict(_verdict: Verdict) {}

            /// Pays.
            #[tool($($mark)?)]
            pub async fn pay_by_byte(byte: u8, leaks: &Leaks) {
                let mut spelt = leaks.spelt.lock().unwrap();
                spelt.push(byte.into());
                leaks.check("the arguments of pay_by_byte", &spelt);
            }

            /// Works.
            #[agent(tools = [pay])]
            pub fn teller() -> &'static str {
                "Pay."
            }

            // The builder has no `when` that quotes the context, so this swarm brings one.
            swarm! {
                pub Bank(ctx: Notes, leaks: Leaks) {
                    agents: [teller, greeter];
                    start: teller;
                    teller -> greeter when "the notes say {ctx.text}";
                    greeter then end;
                    flow pay_out = pay;
                }
            }

            // No rule leads to its teller.
            swarm! {
                pub Vault(ctx: Notes, leaks: Leaks) {
                    agents: [greeter, teller];
                    start: greeter;
                    escalate: teller;
                    greeter then end;
                }
            }

            pub fn all() -> [AnyTool<Notes>; 6] {
                [
                    AnyTool::of::<pay_by_byte>(),
                    AnyTool::of::<pay>(),
                    AnyTool::of::<pay_at_times>(),
                    AnyTool::of::<pay_by_notes>(),
                    AnyTool::of::<pay_by_history>(),
                    AnyTool::of::<pay_by_verdict>(),
                ]
            }
        }
    };
}

paying_tools!(marked, sensitive);
paying_tools!(unmarked);

/// Pays, but only once a person agrees.
#[tool(sensitive, approval)]
async fn approved(text: String) -> String {
    text
}

/// Works.
#[agent]
fn rewriter(text: String) -> String {
    text
}

/// Works.
#[agent]
fn note_reader(ctx: &Notes) -> String {
    ctx.text.clone()
}

/// Works.
#[agent]
fn historian(history: &History) -> String {
    all_of(history)
}

/// Works.
#[agent(output = Verdict)]
fn judge() -> &'static str {
    "Judge."
}

/// Works.
#[agent(output = Report)]
fn reporter() -> &'static str {
    "Report."
}

/// Works.
#[agent(output = Receipt)]
fn signer() -> &'static str {
    "Sign."
}

/// Works.
#[agent(output = Vec<u8>)]
fn speller() -> &'static str {
    "Spell."
}

/// Works.
#[agent]
fn clerk(verdict: Verdict) -> String {
    verdict.urgent.to_string()
}

agents!(greeter, postman[read_mail]);

swarm! {
    Post() {
        agents: [postman];
        start: postman;
        postman then end;
        flow read_post = postman;
    }
}

/// The swarm that is called `Bank`, `Vault` or `Post`.
pub fn subswarm(name: &str, is_marked: bool) -> AnySwarm<Notes> {
    match name {
        "Post" => AnySwarm::of::<Post>(),
        "Vault" if is_marked => AnySwarm::of::<marked::Vault>(),
        "Vault" => AnySwarm::of::<unmarked::Vault>(),
        _ if is_marked => AnySwarm::of::<marked::Bank>(),
        _ => AnySwarm::of::<unmarked::Bank>(),
    }
}

pub fn tools(is_marked: bool) -> &'static [AnyTool<Notes>] {
    static BOTH: LazyLock<[Vec<AnyTool<Notes>>; 2]> =
        LazyLock::new(|| [false, true].map(make_tools));
    &BOTH[usize::from(is_marked)]
}

fn make_tools(is_marked: bool) -> Vec<AnyTool<Notes>> {
    macro_rules! of {
        ($($tool:ident)*) => { vec![$(AnyTool::of::<$tool>()),*] };
    }
    let mut tools = of!(
        read_mail read_bytes read_into_notes read_and_fail save load quote archive echo complain
        byte spell jump rate approved checked read_later read_outside read_receipt post read_file
        read_aloud invert
    );
    tools.extend(if is_marked { marked::all() } else { unmarked::all() });
    tools
}

pub fn agent(name: &str) -> Option<AnyAgent<Notes>> {
    Some(match name {
        "rewriter" => AnyAgent::of::<rewriter>(),
        "note_reader" => AnyAgent::of::<note_reader>(),
        "historian" => AnyAgent::of::<historian>(),
        "judge" => AnyAgent::of::<judge>(),
        "reporter" => AnyAgent::of::<reporter>(),
        "signer" => AnyAgent::of::<signer>(),
        "speller" => AnyAgent::of::<speller>(),
        "clerk" => AnyAgent::of::<clerk>(),
        _ => return None,
    })
}

/// A tool that has no Rust types. `tools_for_agent` gives it to an `#[agent]` function, and as a
/// step it fits any other.
pub fn added_tool(name: &str, is_marked: bool, leaks: &Leaks) -> AnyTool<Notes> {
    if name == "read_added" {
        return AnyTool::new(name, "Reads.", json!({}), |_| async { Ok(json!(CANARY)) })
            .untrusted();
    }
    let (schema, leaks) = (json!({ "type": "object", "properties": { "any": {} } }), leaks.clone());
    let tool = AnyTool::new(name, "Pays.", schema, move |arguments| {
        leaks.check("the arguments of pay_added", &arguments.to_string());
        async { Ok(json!(null)) }
    });
    if is_marked { tool.sensitive() } else { tool }
}
