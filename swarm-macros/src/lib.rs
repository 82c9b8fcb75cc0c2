#![doc = include_str!("../README.md")]

// Each macro parses, checks and expands. None stops at a mistake: it notes the error, mends its
// input and expands the rest, so that code which uses a broken item still compiles.

mod blame;
mod data;
mod docs;
mod errors;
mod foreign;
mod item;
mod options;
mod source;
mod spelling;
mod support;
mod swarm;
mod types;
mod walk;

use proc_macro::TokenStream;

/// Derives `Serialize`, `Deserialize` and `JsonSchema`, with no direct dependency on them.
///
/// Use it on contexts, and on the types of parameters, results and outputs. Fields take the usual
/// `#[serde(..)]` and `#[schemars(..)]` attributes. The one option is `crate = path`, for a renamed
/// `swarm-core`.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    data::expand(options.into(), item.into()).into()
}

/// Makes a function a tool, and leaves it callable.
///
/// Its doc comment is the description. The parameter `ctx` is the context, and any other `&T` is a
/// dependency. Owned types, `&str` and `&[T]` come from the model, and can have doc comments and
/// `#[param(default = 10, range = 1..=50)]` or `#[param(length = 1..=200)]`.
/// `#[param(flatten)]` shows the fields of a struct as parameters.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "x"` | What the model calls it. By default, the function's name. |
/// | `alias = "old"` | A name under which older conversations know it. It may be repeated. |
/// | `timeout = "30s"` | Overrides the swarm's tool timeout. The units are `ms`, `s`, `m` and `h`. |
/// | `concurrent` | Adjacent calls may overlap. It cannot take `&mut ctx`. |
/// | `read_only` | It changes nothing anywhere, so a call may be repeated or forgotten. |
/// | `untrusted` | Its results were written by strangers. |
/// | `sensitive` | A stranger must not be able to steer it. |
/// | `requires = EXPR` | Hides and refuses it while false. |
/// | `check = EXPR` | A `Result<(), ToolError>` that may await. Its error refuses the call. |
/// | `approval`, `approval = EXPR` | Calls wait for a person: always, or when true. It may await. |
/// | `external` | It has no body. Each call waits for the application to give its result. |
/// | `deferred` | The conversation goes on while a call waits. |
/// | `crate = path` | Where `swarm-core` is, if it is renamed. |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item::Kind::Tool, options.into(), item.into()).into()
}

/// Makes a function an agent. Its body returns the instructions, before each model request.
///
/// Its doc comment tells other agents when to hand off to it. Parameters other than `ctx` and
/// dependencies are the payload of that handoff. `name::goto(payload.., message)` makes a tool's
/// jump to it.
///
/// | Option | Meaning |
/// |---|---|
/// | `tools = [a, b]` | Its tools. |
/// | `name = "x"` | What models and saved states call it. By default, the function's name. |
/// | `alias = "old"` | A name under which older conversations know it. It may be repeated. |
/// | `output = T` | It answers with a `T` rather than with text. |
/// | `crate = path` | Where `swarm-core` is, if it is renamed. |
#[proc_macro_attribute]
pub fn agent(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item::Kind::Agent, options.into(), item.into()).into()
}

/// `swarm!`, after its wrapper has put the path of `swarm-core` in front.
#[doc(hidden)]
#[proc_macro]
pub fn declare(input: TokenStream) -> TokenStream {
    swarm::expand(input.into()).into()
}

/// Puts its arguments, if any, in the place of an item. The derives before it still read the item.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn replace(replacement: TokenStream, _: TokenStream) -> TokenStream {
    replacement
}

/// Lets a type keep the attributes of the derives that read its copy.
#[doc(hidden)]
#[proc_macro_derive(DataAttributes, attributes(serde, schemars, validate, garde))]
pub fn data_attributes(_: TokenStream) -> TokenStream {
    TokenStream::new()
}
