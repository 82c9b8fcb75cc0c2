//! A new version has renamed agents, tools and flows.

use swarm_core::builder::{AgentSpec, Dynamic, SwarmBuilder};
use swarm_core::{Money, Price};

use crate::memory_store::Memory;
use crate::support::*;

/// Declares one version of the same swarm. Each name comes with the options for its attribute.
macro_rules! version {
    ($module:ident: $front:ident[$($a:tt)*] $billing:ident[$($b:tt)*] $cashier:ident[$($c:tt)*]
     $pay:ident[$($d:tt)*] $list:ident[$($e:tt)*] $settle:ident[$($f:tt)*] $inner:ident[$($g:tt)*]) => {
        mod $module {
            use crate::support::*;

            /// Pays out.
            #[tool(approval, $($d)*)]
            pub fn $pay(euros: u32, log: &Log) -> &'static str {
                log.push(format!("paid {euros}"));
                "Done."
            }

            /// Gives the claims.
            #[tool($($e)*)]
            fn $list() -> Vec<String> {
                vec!["A-1".into()]
            }

            /// Greets.
            #[agent($($a)*)]
            fn $front() -> &'static str {
                "Greet."
            }

            /// Handles a bill.
            #[agent(tools = [$pay], $($b)*)]
            fn $billing(invoice: String) -> String {
                format!("Handle {invoice}.")
            }

            /// Has the till.
            #[agent(tools = [$pay], $($c)*)]
            fn $cashier(claim: String) -> String {
                format!("Take {claim}.")
            }

            swarm! {
                pub Desk(ctx: (), log: Log) {
                    agents: [$front, $billing, $cashier];
                    start: $front;
                    $front -> $billing;
                    $front -> $settle;
                    $billing -> $cashier;
                    $cashier then back;

                    $($f)*
                    flow $settle = $list -> each $inner repeat 2 until !$inner.is_empty();
                    $($g)*
                    flow $inner = $cashier;
                }
            }
        }
    };
}

version!(v1: old_front[] old_billing[] old_cashier[] old_pay[] old_list[] old_settle[] old_inner[]);
version!(v2:
    front[alias = "oldest_front", alias = "old_front"] billing[alias = "old_billing"]
    cashier[alias = "old_cashier"] pay[alias = "old_pay"] list[alias = "old_list"]
    settle[#[alias = "old_settle"]] inner[#[alias = "old_inner"]]
);
version!(careless: old_front[] billing[] cashier[] pay[] list[] old_settle[] old_inner[]);

fn priced(model: &ScriptedModel) -> Model {
    model.model().price(Price::per_million("1000000".parse().unwrap(), Money::ZERO))
}

fn pay(tool: &str) -> Reply {
    call(tool, json!({ "euros": 40 })).with_usage(1, 0)
}

#[tokio::test]
async fn a_paused_chat_goes_on_with_its_payloads_senders_and_usage() {
    let (log, store) = (Log::default(), Memory::default());
    let old = script([
        call("transfer_to_old_billing", json!({ "invoice": "R-7" })),
        call("transfer_to_old_cashier", json!({ "claim": "A-1" })),
        pay("old_pay").and_call("old_pay", json!({ "euros": 2 })),
    ]);
    let mut before = v1::Desk::new(priced(&old), log.clone()).open(&store, "t", ()).await.unwrap();
    let pending = before.send("Refund me.").await.unwrap().pending().to_vec();
    before.approve(pending[0].id()).unwrap();
    before.save().await.unwrap();

    let new = script([say("Paid.").with_usage(2, 0), say("Anything else?")]);
    let swarm = v2::Desk::new(priced(&new), log.clone());
    assert_eq!(swarm.check_upgrade(reloaded(&before)).unwrap(), []);
    let mut chat = swarm.open(&store, "t", ()).await.unwrap();
    assert_eq!((chat.active_agent(), chat.pending()[0].tool()), (Some("cashier"), "pay"));
    chat.approve(pending[1].id()).unwrap();
    let turn = chat.proceed().await.unwrap();

    assert_eq!(log.entries(), ["paid 40", "paid 2"]);
    assert_has!(new.requests()[0].instructions, "Take A-1.");
    assert_has!(new.requests()[1].instructions, "Handle R-7.");
    assert_eq!(transfers(&chat)[..2], ["front>billing handoff", "billing>cashier handoff"]);
    assert_eq!(turn.usage_by_agent().keys().collect::<Vec<_>>(), ["billing", "cashier", "front"]);
    assert_eq!(chat.state().usage_by_agent()["cashier"].input_tokens, 3);
    assert_eq!(chat.costs().by_agent()["cashier"].usage.requests, 2);
    assert_eq!(chat.costs().by_agent()["cashier"].amount, "3".parse().ok());

    // The store keeps the old names, and each load gives the new ones.
    assert_has!(store.text("t").unwrap(), "\"old_front\"");
    let chat = swarm.open(&store, "t", ()).await.unwrap();
    let calls: Vec<_> = chat.history().calls().map(|call| &*call.name).collect();
    assert_eq!(calls, ["transfer_to_billing", "transfer_to_cashier", "pay", "pay"]);
    assert_lacks!(saved(&chat), "\"old_");
}

#[tokio::test]
async fn an_open_flow_goes_on_when_it_and_all_its_steps_are_renamed() {
    for is_nested_chat in [true, false] {
        let (log, store) = (Log::default(), Memory::default());
        let opening = is_nested_chat.then(|| call("old_settle", json!({})));
        // Long enough for the store to move the open reply out of its head.
        let long =
            Reply::text("Let me see. ".repeat(300)).and_call("old_pay", json!({ "euros": 40 }));
        let old = script(opening.into_iter().chain([long]));
        let mut chat = v1::Desk::new(old.model(), log.clone()).open(&store, "t", ()).await.unwrap();
        match is_nested_chat {
            true => drop(chat.send("Settle.").await.unwrap()),
            false => drop(chat.run(v1::Desk::old_settle, "Settle.").await.unwrap()),
        }

        let new = script([say("Paid.")].into_iter().chain(is_nested_chat.then(|| say("Settled."))));
        let swarm = v2::Desk::new(new.model(), log.clone());
        let mut chat = swarm.open(&store, "t", ()).await.unwrap();
        assert_lacks!(saved(&chat), "\"old_");
        let pending = chat.pending().remove(0);
        assert_has!(pending.path(), "settle/inner#1[0]/cashier");
        chat.approve(pending.id()).unwrap();
        chat.save().await.unwrap();

        let mut chat = swarm.open(&store, "t", ()).await.unwrap();
        assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Answered);
        assert_eq!(log.entries(), ["paid 40"]);
        assert_eq!(new.requests()[0].messages.last().unwrap().author, "cashier");
        assert!(statuses(&chat).iter().all(|status| *status == CallStatus::Ok));
        assert_lacks!(saved(&chat), "\"old_");
    }
}

#[tokio::test]
async fn a_rewind_returns_to_the_renamed_agent_and_leaves_a_persons_name() {
    let old = script([
        call("transfer_to_old_billing", json!({ "invoice": "R-7" })),
        say("Yes?"),
        say("No."),
    ]);
    let mut chat = v1::Desk::new(old.model(), Log::default()).conversation(());
    chat.send("Billing, please.").await.unwrap();
    chat.append_reply("old_billing", "A person here.").await.unwrap();
    chat.send("Is it paid?").await.unwrap();

    let new = script([say("Not yet.")]);
    let mut chat = v2::Desk::new(new.model(), Log::default()).resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.regenerate().await.unwrap().agent(), "billing");
    let request = &new.requests()[0];
    let authors: Vec<_> = request.messages.iter().map(|message| &*message.author).collect();
    assert_eq!(authors, ["user", "front", "billing", "old_billing", "user"]);
    assert_has!(request.instructions, "Handle R-7.");
}

#[tokio::test]
async fn without_an_alias_the_error_says_to_add_one() {
    let old = script([call("transfer_to_old_billing", json!({ "invoice": "R-7" })), say("Yes?")]);
    let mut chat = v1::Desk::new(old.model(), Log::default()).conversation(());
    chat.send("Billing, please.").await.unwrap();
    let swarm = careless::Desk::new(old.model(), Log::default());
    assert_has!(swarm.check_upgrade(reloaded(&chat)).unwrap_err(), "`old_billing`", "`alias`");
}

/// The first version's `old_billing` and `old_cashier` have moved into a swarm of their own.
mod split {
    use super::v2::pay;
    use crate::support::*;

    /// Handles a bill.
    #[agent(alias = "::old_billing")]
    fn old_billing(invoice: String) -> String {
        format!("Handle {invoice}.")
    }

    /// Has the till.
    #[agent(tools = [pay], alias = "::old_cashier", alias = "till")]
    fn cashier(claim: String) -> String {
        format!("Take {claim}.")
    }

    agents!(entry, old_front);

    swarm! {
        /// Deals with money.
        pub Accounts(ctx: (), log: Log) {
            agents: [entry, old_billing, cashier];
            start: entry;
            entry -> old_billing;
            old_billing -> cashier;
            cashier then back;
        }
    }

    swarm! {
        pub Desk(ctx: (), log: Log) {
            agents: [old_front];
            swarms: [Accounts];
            start: old_front;
            old_front -> Accounts;
        }
    }
}

#[tokio::test]
async fn agents_can_move_into_a_subswarm_and_be_renamed_there() {
    let old = script([
        call("transfer_to_old_billing", json!({ "invoice": "R-7" })),
        call("transfer_to_old_cashier", json!({ "claim": "A-1" })),
        pay("old_pay"),
    ]);
    let mut chat = v1::Desk::new(old.model(), Log::default()).conversation(());
    let pending = chat.send("Refund me.").await.unwrap().pending()[0].clone();
    for state in [saved(&chat), saved(&chat).replace("\"old_cashier", "\"Accounts::till")] {
        let (log, new) = (Log::default(), script([say("Paid."), say("Anything else?")]));
        let swarm = split::Desk::new(new.model(), log.clone());
        let mut chat = swarm.resume(serde_json::from_str(&state).unwrap()).unwrap();
        chat.approve(pending.id()).unwrap();
        chat.proceed().await.unwrap();
        assert_eq!(speakers(&new), "Accounts::cashier Accounts::old_billing");
        assert_eq!(log.entries(), ["paid 40"]);
    }
}

/// Waits for a person.
#[tool(approval)]
fn sign() {}

fn office(model: &ScriptedModel, change: impl FnOnce(&mut SwarmBuilder<()>)) -> Swarm<Dynamic> {
    let mut builder = SwarmBuilder::new("Office");
    builder.tool::<sign>();
    change(&mut builder);
    builder.build(model.model()).unwrap()
}

#[tokio::test]
async fn a_built_swarm_has_aliases_too_and_they_excuse_no_other_change() {
    let model = script([calls(["prufung"]), say("Written."), say("Signed.")]);
    let old = office(&model, |it| {
        it.add_agent(AgentSpec::new("desk", "Help.")).start("desk");
        it.add_agent(AgentSpec::new("Copy Writer", "Write."))
            .flow("Prüfung", "sign -> Copy Writer");
        it.handoffs("desk", ["Prüfung"]);
    });
    let mut chat = old.conversation(());
    assert_eq!(chat.send("Go.").await.unwrap().outcome(), Outcome::Paused);
    let new = |steps: &str| {
        office(&model, |it| {
            it.add_agent(AgentSpec::new("desk", "Help.")).start("desk");
            it.add_agent(AgentSpec::new("author", "Write.").alias("Copy Writer"));
            it.add_agent(AgentSpec::new("authors", "Write.")).flow("other", "author, authors");
            it.flow("review", steps).flow_alias("review", "Prüfung").handoffs("desk", ["review"]);
        })
    };
    for changed in ["sign -> authors", "sign -> author -> desk", "sign, author", "sign"] {
        assert_has!(new(changed).resume(reloaded(&chat)).unwrap_err(), "and is now");
    }
    let mut chat = new("sign -> author").resume(reloaded(&chat)).unwrap();
    chat.approve(chat.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Signed.");
    assert_eq!(
        (speakers(&model), statuses(&chat)),
        ("desk author desk".into(), vec![CallStatus::Ok])
    );

    let mut clash = SwarmBuilder::<()>::new("Office");
    clash.add_agent(AgentSpec::new("a", "A.")).flow("f", "a").flow_alias("f", "a");
    assert_has!(clash.graph().unwrap_err(), "`f` has the alias `a`");
    let mut clash = SwarmBuilder::<()>::new("Office");
    clash.add_agent(AgentSpec::new("a", "A.")).flow("f", "a").flow_alias("f", "::a");
    assert_has!(clash.graph().unwrap_err(), "`f` has the alias `a`");
}

/// Declares a clerk with these tools.
macro_rules! clerk {
    ($module:ident($Context:ty): [$($tool:ident)?] $($item:item)*) => {
        mod $module {
            use crate::support::*;

            $($item)*
            agents!(clerk[$($tool)?]);
            swarm! { pub Shop(ctx: $Context) { agents: [clerk]; start: clerk; } }
        }
    };
}

clerk!(first(()): [refund] #[doc = "Refunds."] #[tool(approval)] fn refund(euros: u32) -> u32 { euros });
clerk!(gone(()): []);
clerk!(in_cents(()): [refund] #[doc = "Refunds."] #[tool(approval)] fn refund(cents: u32) -> u32 { cents });
clerk!(with_reason(()): [refund] #[doc = "Refunds."] #[tool(approval)]
    fn refund(euros: u32, why: Option<String>) -> String { format!("{euros} {why:?}") });

clerk!(deferring(()): [refund] #[doc = "Refunds."] #[tool(approval, deferred)]
    fn refund(euros: u32) -> u32 { euros });
clerk!(renamed(()): [pay_back] #[doc = "Refunds."] #[tool(approval, deferred, alias = "refund")]
    fn pay_back(euros: u32) -> u32 { euros });

#[tokio::test]
async fn a_deferred_call_runs_under_its_new_name() {
    let model = script([pay("refund"), say("It waits."), say("It is paid.")]);
    let mut chat = deferring::Shop::new(model.model()).conversation(());
    let pending = chat.send("Refund me.").await.unwrap().pending()[0].clone();
    let lapses = gone::Shop::new(model.model()).check_upgrade(reloaded(&chat)).unwrap();
    assert_eq!(lapses[0].call, pending);

    let mut chat = renamed::Shop::new(model.model()).resume(reloaded(&chat)).unwrap();
    chat.approve(pending.id()).unwrap();
    chat.proceed().await.unwrap();
    let outcome = chat.history().calls().next_back().unwrap();
    assert_eq!((&*outcome.name, &*outcome.result), ("pay_back", "40"));
}

#[tokio::test]
async fn an_import_takes_the_new_names_at_once() {
    let mut reply = swarm_core::Message::new(Role::Agent, "", "");
    reply.calls.push(swarm_core::history::Call::new("c", "refund", "{}"));
    let mut chat = renamed::Shop::new(script([]).model()).conversation(());
    chat.import([reply]).await.unwrap();
    assert_eq!(chat.history().calls().next().unwrap().name, "pay_back");
}

/// A call of `refund` that waits, or has been approved.
async fn waiting_refund(is_approved: bool) -> Conversation<first::Shop> {
    let mut chat = first::Shop::new(script([pay("refund")]).model()).conversation(());
    let turn = chat.send("Refund me.").await.unwrap();
    if is_approved {
        chat.approve(turn.pending()[0].id()).unwrap();
    }
    chat
}

#[tokio::test]
async fn the_check_foresees_each_lapse() {
    for is_approved in [false, true] {
        let (chat, model) = (waiting_refund(is_approved).await, script([]).model());
        let state = || reloaded(&chat);
        assert_eq!(first::Shop::new(model.clone()).check_upgrade(state()).unwrap(), []);
        let found = [
            gone::Shop::new(model.clone()).check_upgrade(state()),
            in_cents::Shop::new(model.clone()).check_upgrade(state()),
            with_reason::Shop::new(model).check_upgrade(state()),
        ];
        let [gone, changed, gained] = found.map(|lapses| lapses.unwrap().remove(0));
        assert_has!(gone, "would not run: the tool `refund` no longer exists");
        assert_has!(changed, "would not run: the tool has changed", "cents");
        assert_has!(gained, "would need a new decision: the tool has gained a parameter");
        assert_eq!(gone.call.arguments()["euros"], 40);
    }
    let mut chat = waiting_refund(false).await;
    chat.reject(chat.pending()[0].id(), "No.").unwrap();
    assert_eq!(gone::Shop::new(script([]).model()).check_upgrade(reloaded(&chat)).unwrap(), []);
}

#[tokio::test]
async fn a_tool_that_has_gone_closes_its_call_with_the_cause() {
    for (is_approved, sends) in [(false, false), (false, true), (true, false), (true, true)] {
        let swarm = gone::Shop::new(script([say("I cannot do that any more.")]).model());
        let mut chat = swarm.resume(reloaded(&waiting_refund(is_approved).await)).unwrap();
        let (events, error) =
            drain(if sends { chat.stream("Well?") } else { chat.stream_proceed() }).await;
        assert!(error.is_none() && chat.pending().is_empty(), "{error:?}");

        let cause = "the tool `refund` no longer exists";
        let closed = events.iter().find_map(|event| match &event.kind {
            EventKind::Result { call, .. } => Some(call),
            _ => None,
        });
        assert_has!(closed.unwrap().result, cause);
        let call = chat.history().calls().next().unwrap();
        assert_eq!(call.status, CallStatus::NotRun, "{is_approved} {sends}");
        assert_eq!(
            call.decisions.last().unwrap().verdict,
            swarm_core::history::Verdict::Lapsed(cause.into())
        );
    }
}
