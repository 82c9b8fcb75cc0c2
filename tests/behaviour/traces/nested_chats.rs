mod order_support {
    use crate::support::*;

    #[data]
    #[derive(Clone, Debug, PartialEq)]
    struct Shop {
        account: Option<String>,
        shopper: String,
        order: String,
    }

    /// Signs a shopper in.
    #[tool]
    fn sign_in(handle: &str, ctx: &mut Shop) -> Goto<(front_desk, doorkeeper)> {
        ctx.shopper = match handle {
            "ines" => "Customer A".into(),
            "tobi" => "Customer B".into(),
            _ => return doorkeeper::goto("No such account."),
        };
        ctx.account = Some(handle.into());
        front_desk::goto("Signed in.")
    }

    /// Checks whose order it is.
    #[tool]
    fn verify_order(code: &str, ctx: &Shop) -> Goto<front_desk> {
        front_desk::goto(match (ctx.account.as_deref(), code) {
            (Some("ines"), "K-204") | (Some("tobi"), "K-377") => "Order is theirs.",
            _ => "Order is not theirs.",
        })
    }

    /// Selects an order, without the check that a real shop would need.
    #[tool]
    fn select_order(code: &str, ctx: &mut Shop) -> Goto<(order_desk, front_desk)> {
        if !["K-204", "K-377"].contains(&code) {
            return front_desk::goto("No such order.");
        }
        ctx.order = code.into();
        order_desk::goto("Order selected.")
    }

    /// Greets.
    #[agent(tools = [verify_order, select_order])]
    fn front_desk(ctx: &Shop) -> String {
        format!("Greet and direct. Shopper: {}. Order: {}.", ctx.shopper, ctx.order)
    }

    /// Answers about purchases.
    #[agent(tools = [verify_order, select_order])]
    fn order_desk(ctx: &Shop) -> String {
        format!("Answer about purchases. Shopper: {}. Order: {}.", ctx.shopper, ctx.order)
    }

    agents!(doorkeeper[sign_in], tracker, formatter);

    swarm! {
        Support(ctx: Shop) {
            agents: [front_desk, doorkeeper, order_desk, tracker, formatter];
            start: front_desk;
            front_desk -> doorkeeper if ctx.account.is_none();
            front_desk -> order_desk if ctx.account.is_some();
            doorkeeper -> front_desk if ctx.account.is_some();
            order_desk -> parcel_report when "A delivery update is wanted." if ctx.order != "none";
            order_desk -> doorkeeper if ctx.account.is_none();
            order_desk -> front_desk;
            flow parcel_report = tracker -> formatter;
        }
    }

    #[tokio::test]
    async fn guards_instructions_and_a_nested_chat_follow_the_context() {
        let sign_in_as = |handle| call("sign_in", json!({ "handle": handle }));
        let pick = |code| {
            let code = json!({ "code": code });
            call("verify_order", code.clone()).and_call("select_order", code)
        };
        let model = script([
            to("doorkeeper"),
            say("What is your handle?"),
            sign_in_as("inez"),
            say("That handle is unknown."),
            sign_in_as("ines"),
            to("order_desk"),
            say("Which order?"),
            pick("K-377"),
            say("That one is on another account."),
            pick("K-204"),
            calls(["parcel_report"]),
            say("K-204 left the depot on Monday."),
            say("K-204 | in transit"),
            say("Your parcel is in transit."),
            to("front_desk"),
            say("Goodbye."),
        ]);
        let shop = Shop { account: None, shopper: "nobody".into(), order: "none".into() };
        let mut chat = Support::new(model.model()).conversation(shop);
        let mut asked_after = Vec::new();
        for message in ["Where is my parcel?", "inez", "ines", "K-377", "Sorry, K-204", "Thanks."] {
            chat.send(message).await.unwrap();
            asked_after.push(model.requests().len());
        }

        let front = |next| format!("front_desk: verify_order select_order >{next}");
        let (first, later, door) =
            (front("doorkeeper"), front("order_desk"), "doorkeeper: sign_in");
        let bare = "order_desk: verify_order select_order >front_desk";
        let full = "order_desk: verify_order select_order parcel_report >front_desk";
        let offered = offers(&model);
        assert_eq!(offered[..8], [&first, door, door, door, door, &later, bare, bare]);
        assert_eq!(offered[8..], [full, full, full, "tracker:", "formatter:", full, full, &later]);
        assert_eq!(asked_after, [2, 4, 7, 9, 14, 16]);

        let requests = model.requests();
        assert_has!(requests[0].instructions, "Greet and direct. Shopper: nobody. Order: none.");
        assert_has!(requests[7].instructions, "Shopper: Customer A. Order: none.");
        assert_has!(requests[8].instructions, "Shopper: Customer A. Order: K-377.");
        assert_has!(requests[15].instructions, "Greet and direct.", "Order: K-204.");
        assert_has!(shown(&requests[11]), "Sorry, K-204", "Order is theirs.", "Order selected.");
        assert_lacks!(shown(&requests[11]), "K-377", "Order is not theirs.");
        assert_has!(shown(&requests[12]), "K-204 left the depot on Monday.");

        let (shopper, order) = ("Customer A".into(), "K-204".into());
        assert_eq!(*chat.context(), Shop { account: Some("ines".into()), shopper, order });
        assert_eq!(chat.active_agent(), Some("front_desk"));
    }
}

mod slogan {
    use crate::support::*;

    agents!(editor, printer, writer, trimmer, styler);

    swarm! {
        Agency() {
            agents: [editor, printer, writer, trimmer, styler];
            start: editor;
            editor -> workshop when "A slogan is wanted.";
            editor then printer;
            default then end;
            flow workshop = writer -> trimmer -> styler;
        }
    }

    #[tokio::test]
    async fn only_the_last_answer_returns_to_the_caller() {
        let (task, long, short) = ("A slogan, please.", "Bread to wake up for", "Worth waking for");
        let answers = [long, short, "WORTH WAKING FOR", "We have a slogan.", "Printed."];
        let model = script([calls(["workshop"])].into_iter().chain(answers.map(say)));
        let turn = Agency::new(model.model()).conversation(()).send(task).await.unwrap();

        let edits = "editor: workshop";
        assert_eq!(offers(&model), [edits, "writer:", "trimmer:", "styler:", edits, "printer:"]);
        let seen: Vec<String> = model.requests().iter().map(shown).collect();
        assert_eq!(seen[1], task);
        assert_has!(seen[3], task, long, short);
        assert_eq!(seen[4], format!("{task}\nWORTH WAKING FOR"));
        assert_eq!(seen[5], format!("{task}\nWORTH WAKING FOR\nWe have a slogan."));
        assert_eq!((turn.agent(), turn.outcome()), ("printer", Outcome::Ended));
    }
}
