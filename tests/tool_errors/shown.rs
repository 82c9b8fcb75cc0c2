//! Errors are hidden, whatever carries them, until the application shows their type.

use std::error::Error;

use swarm_core::hooks::{At, Point, Refusal};

use super::*;

#[derive(Debug, thiserror::Error)]
enum ShopError {
    #[error("no such order")]
    NoOrder,
    #[error("the ledger is locked")]
    Ledger(#[source] Box<ShopError>),
}

#[derive(Debug, thiserror::Error)]
#[error("secret job")]
struct JobError(#[source] ShopError);

fn find() -> Result<(), ShopError> {
    Err(ShopError::NoOrder)
}

/// Passes an error on with `?`.
#[tool]
async fn passes(carrier: &str) -> Result<(), ToolError> {
    match carrier {
        "itself" => find()?,
        "anyhow" => find().map_err(anyhow::Error::from)?,
        "anyhow with context" => anyhow::Context::context(find(), "secret path")?,
        "anyhow with later context" => {
            find().map_err(|error| anyhow::Error::from(error).context("secret path"))?
        }
        "eyre with context" => eyre::WrapErr::wrap_err(find(), "secret path")?,
        "box" => find().map_err(Box::<dyn Error + Send + Sync>::from)?,
        "source" => find().map_err(JobError)?,
        "text" => None.ok_or("secret text")?,
        "internal" => find().map_err(ToolError::internal)?,
        "hidden variant" => find().map_err(|error| ShopError::Ledger(error.into()))?,
        _ => unreachable!(),
    }
    Ok(())
}

/// Returns its own error type.
#[tool]
fn returns_own() -> Result<(), ShopError> {
    find()
}

/// Returns an `anyhow::Error`.
#[tool]
fn returns_anyhow() -> anyhow::Result<()> {
    Ok(find()?)
}

/// Returns a message for the model inside an `anyhow::Error`.
#[tool]
fn declines() -> anyhow::Result<()> {
    let declined: anyhow::Result<()> = Err(ToolError::new("Sold out.").into());
    anyhow::Context::context(declined, "secret path")
}

/// Returns an error that is not `Send`.
#[tool]
async fn returns_box() -> Result<(), Box<dyn Error>> {
    Ok(find()?)
}

/// Returns an error that borrows its argument.
#[tool]
fn returns_borrowed(carrier: &str) -> Result<(), &str> {
    Err(carrier)
}

/// Takes orders.
#[agent(tools = [passes, returns_own, returns_anyhow, declines, returns_box, returns_borrowed])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Shop() {
        agents: [clerk];
        start: clerk;
    }
}

const SHOWABLE: [(&str, &str); 9] = [
    ("passes", "itself"),
    ("passes", "anyhow"),
    ("passes", "anyhow with context"),
    ("passes", "anyhow with later context"),
    ("passes", "eyre with context"),
    ("passes", "box"),
    ("passes", "source"),
    ("returns_own", ""),
    ("returns_anyhow", ""),
];

const NEVER_SHOWN: [(&str, &str); 5] = [
    ("passes", "text"),
    ("passes", "internal"),
    ("passes", "hidden variant"),
    ("returns_box", ""),
    ("returns_borrowed", "secret"),
];

fn shop((tool, carrier): (&str, &str)) -> Swarm<Shop> {
    let arguments = if carrier.is_empty() { json!({}) } else { json!({ "carrier": carrier }) };
    Shop::new(calling(tool, arguments))
}

fn missing_orders(error: &ShopError) -> Option<String> {
    matches!(error, ShopError::NoOrder).then(|| error.to_string())
}

async fn assert_hidden(swarm: Swarm<Shop>, case: (&str, &str)) {
    let (status, result, hidden) = outcome(&mut swarm.conversation(())).await;
    assert_eq!((status, &*result), (CallStatus::Failed, "Error: the tool failed."), "{case:?}");
    assert!(hidden.is_some(), "{case:?}");
}

#[tokio::test]
async fn every_error_is_hidden_by_default() {
    for case in SHOWABLE.into_iter().chain(NEVER_SHOWN) {
        assert_hidden(shop(case), case).await;
    }
}

#[tokio::test]
async fn a_shown_type_is_found_in_whatever_carries_it() {
    for case in SHOWABLE {
        let mut chat = shop(case).show_error(missing_orders).conversation(());
        let shown = (CallStatus::Failed, "Error: no such order".into(), None);
        assert_eq!(outcome(&mut chat).await, shown, "{case:?}");
    }
}

#[tokio::test]
async fn a_message_for_the_model_passes_through_anyhow() {
    let shown = (CallStatus::Failed, "Error: Sold out.".into(), None);
    assert_eq!(outcome(&mut shop(("declines", "")).conversation(())).await, shown);
}

#[tokio::test]
async fn a_rule_shows_nothing_else() {
    for case in NEVER_SHOWN {
        assert_hidden(shop(case).show_error(missing_orders), case).await;
    }
}

#[tokio::test]
async fn a_later_rule_replaces_an_earlier_one_and_a_panic_hides() {
    let case = SHOWABLE[0];
    let shown = || shop(case).show_error(missing_orders);
    assert_hidden(shown().show_error(|_: &ShopError| None), case).await;
    assert_hidden(shown().show_error(|_: &ShopError| panic!("a bug")), case).await;
}

#[tokio::test]
async fn hooks_see_the_text_that_the_model_will_read() {
    fn shout(point: Point<'_, '_>, _: At<'_, ()>) -> Result<(), Refusal> {
        if let Point::Result { result: Err(error), .. } = point {
            *error = ToolError::new(error.for_model().to_uppercase());
        }
        Ok(())
    }
    let swarm = shop(SHOWABLE[0]).hook(swarm_core::hooks::from_fn(shout));
    let (_, result, _) = outcome(&mut swarm.show_error(missing_orders).conversation(())).await;
    assert_eq!(result, "Error: ERROR: NO SUCH ORDER");
}
