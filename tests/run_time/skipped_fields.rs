//! A field that serde skips is refused where its value is saved, and nowhere else.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use swarm_core::builder::{AnyTool, SwarmBuilder};
use swarm_core::models::Reply;
use swarm_core::prelude::*;

use crate::support::{assert_says, call};

#[data]
#[derive(Clone, Default)]
struct Account {
    name: String,
    #[serde(skip)]
    _password: String,
}

#[data]
#[derive(Clone)]
struct Page<T> {
    items: Vec<T>,
}

#[data]
#[derive(Clone)]
struct Id<T> {
    number: u32,
    #[serde(skip)]
    of: PhantomData<T>,
}

type Accounts = BTreeMap<String, Account>;

#[data]
#[derive(Clone)]
enum Branch {
    Within(Box<Bank>),
    Own { accounts: Page<Accounts> },
}

#[data]
#[derive(Clone)]
struct Bank {
    branches: Vec<(u8, Branch)>,
}

#[data]
#[derive(Clone)]
struct Session {
    account: Id<Account>,
    earlier: Option<Box<Session>>,
}

/// Finds the account.
#[tool]
fn find() -> Account {
    Account { name: "Ada".into(), _password: "secret".into() }
}

fn model() -> Model {
    Model::from_fn(|_| Ok(Reply::text("Unused.")))
}

#[test]
fn a_context_is_searched_through_generics_aliases_and_cycles() {
    /// Counts.
    #[agent]
    fn teller(ctx: &Bank) -> String {
        format!("You serve {} branches.", ctx.branches.len())
    }
    /// Greets.
    #[agent]
    fn greeter(ctx: &Session) -> String {
        format!("Greet customer {}.", ctx.account.number)
    }
    let mut bank = SwarmBuilder::<Bank>::new("Bank");
    let error = bank.agent::<teller>().start("teller").build(model()).err().unwrap();
    assert_says(error, "`Account._password` has `#[serde(skip)]`, so it would be lost");
    let mut door = SwarmBuilder::<Session>::new("Door");
    door.agent::<greeter>().start("greeter").build(model()).unwrap();
}

#[test]
fn a_value_inside_a_result_is_searched() {
    /// Finds several accounts.
    #[tool]
    fn find_all() -> Vec<Result<Account, String>> {
        vec![Ok(find())]
    }
    let error = SwarmBuilder::<()>::new("Steps").tool::<find_all>().flow("f", "find_all").graph();
    assert_says(error.unwrap_err(), "`Account._password` has `#[serde(skip)]`");
}

#[tokio::test]
async fn a_result_may_hide_a_field_from_the_model_but_not_from_a_flow() {
    assert_eq!(call(&AnyTool::of::<find>(), "{}").await, Ok(json!({ "name": "Ada" })));
    let error =
        SwarmBuilder::<()>::new("Steps").tool::<find>().flow("f", "find").build(model()).err();
    assert_says(error.unwrap(), "`Account._password` has `#[serde(skip)]`");
}
