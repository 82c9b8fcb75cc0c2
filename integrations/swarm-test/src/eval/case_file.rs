//! Cases from a JSON file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use swarm_core::history::CallStatus;
use swarm_core::{Decision, Declaration};

use super::case::Input;
use super::check::Expectation;
use super::{Agent, Call, Case, Error, Order};

const MAX_FILE_BYTES: u64 = 256 << 20;
const CASE_FIELDS: [&str; 14] = [
    "context",
    "flow",
    "messages",
    "goal",
    "max_messages",
    "decisions",
    "calls",
    "calls_order",
    "never_calls",
    "path_order",
    "says",
    "never_says",
    "final_context",
    "judge",
];

impl<S: Declaration> Case<S> {
    /// Reads the cases in a JSON file: a list, an object with that list under `cases`, or one case
    /// on each line. Each starts with `context`, changed by the fields of its own `context`.
    pub fn load(path: impl AsRef<Path>, context: S::Context) -> Result<Vec<Self>, Error> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let entries = entries(&text).map_err(|reason| Error::file(path, reason))?;
        let read = |(number, entry): (usize, &RawValue)| {
            let written = &mut serde_json::Deserializer::from_str(entry.get());
            let written: Result<Written, _> = serde_path_to_error::deserialize(written);
            let case = written.map_err(without_position).and_then(|it| it.into_case(&context));
            case.map_err(|reason| {
                let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
                let line = text[..offset].matches('\n').count() + 1;
                Error::file(path, format!("case {number}, from line {line}: {reason}"))
            })
        };
        (1..).zip(entries).map(read).collect()
    }
}

/// The JSON in a file, in UTF-8 or the encoding that its byte order mark names, with blanks in
/// place of comments and trailing commas.
pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|it| it.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(Error::io(path))? as u64 > MAX_FILE_BYTES {
        return Err(Error::file(path, "it is over the limit of 256 MiB"));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged || text.contains('\0') {
        return Err(Error::file(path, "it is not in UTF-8; save it in that encoding"));
    }
    let mut text = text.into_owned();
    // Where this fails, the parser says what is wrong and where.
    _ = json_strip_comments::strip(&mut text);
    Ok(text)
}

fn entries(text: &str) -> Result<Vec<&RawValue>, String> {
    #[derive(Deserialize)]
    struct Wrapper<'a> {
        #[serde(borrow)]
        cases: Vec<&'a RawValue>,
    }
    let mut entries = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| format!("it is not JSON: {error}"))?;
        // Beside `cases` there may be a title and the like, but nothing that seems to apply to all.
        if let Ok(fields) = serde_json::from_str::<HashMap<String, &RawValue>>(value.get())
            && fields.contains_key("cases")
            && let Some(field) = CASE_FIELDS.iter().find(|field| fields.contains_key(**field))
        {
            return Err(format!("`{field}` belongs in each case, and not beside `cases`"));
        }
        let list = serde_json::from_str(value.get());
        let list = list.or_else(|_| serde_json::from_str(value.get()).map(|it: Wrapper| it.cases));
        entries.extend(list.unwrap_or_else(|_| vec![value]));
    }
    if entries.is_empty() { Err("it holds no cases".into()) } else { Ok(entries) }
}

/// serde's position would count from the start of the case, not of the file.
fn without_position(error: serde_path_to_error::Error<serde_json::Error>) -> String {
    let (field, message) = (error.path().to_string(), error.inner().to_string());
    let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
    if field == "." { message.into() } else { format!("{field:.60}: {message}") }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case, as an object")]
struct Written {
    #[serde(alias = "id")]
    name: Text,
    context: Option<Value>,
    #[serde(default)]
    data: Value,
    flow: Option<String>,
    #[serde(alias = "message")]
    messages: Option<List<Text>>,
    goal: Option<String>,
    max_messages: Option<usize>,
    decisions: Option<List<WrittenDecision>>,
    calls: Option<List<WrittenCall>>,
    calls_order: Option<Order>,
    never_calls: Option<List<WrittenCall>>,
    path: Option<List<String>>,
    path_order: Option<Order>,
    says: Option<List<List<Text>>>,
    never_says: Option<List<Text>>,
    final_context: Option<Value>,
    judge: Option<List<String>>,
}

impl Written {
    fn into_case<S: Declaration>(self, context: &S::Context) -> Result<Case<S>, String> {
        let context = match self.context {
            Some(changes) => changed(context, changes).map_err(|why| format!("context: {why}"))?,
            None => context.clone(),
        };
        let mut case = Case::new(self.name.0.trim(), context).with_data(self.data);
        let mut messages = items(self.messages).map(|Text(text)| text);
        if let Some(name) = self.flow {
            let task = messages.next().ok_or("a `flow` needs its task as the first message")?;
            case = case.input(Input::NamedFlow { name, task });
        }
        case = messages.fold(case, Case::user);
        case = self.goal.into_iter().fold(case, Case::goal);
        case = self.max_messages.into_iter().fold(case, Case::max_messages);
        for rule in items(self.decisions) {
            let call = rule.tool.map_or_else(Call::any, Call::named);
            let decision = match rule.decision {
                Choice::Approve => Decision::approve(),
                Choice::Reject(reason) => Decision::reject(reason),
                Choice::Answer(answer) => Decision::answer(answer),
            };
            case = case.decide(rule.arguments.into_iter().fold(call, Call::with), decision);
        }
        if let Some(List(calls)) = self.calls {
            case =
                case.calls(self.calls_order.unwrap_or_default(), calls.into_iter().map(|it| it.0));
        }
        case = items(self.never_calls).map(|it| it.0).fold(case, Case::never_calls);
        if let Some(List(path)) = self.path {
            case =
                case.path(self.path_order.unwrap_or_default(), path.into_iter().map(Agent::named));
        }
        let spellings = |List(texts): List<Text>| texts.into_iter().map(|Text(text)| text);
        case = items(self.says).map(spellings).fold(case, Case::says_any);
        case = items(self.never_says).map(|Text(text)| text).fold(case, Case::never_says);
        case = self.final_context.map(Expectation::Context).into_iter().fold(case, Case::expect);
        Ok(items(self.judge).fold(case, Case::judge))
    }
}

/// The context with these fields in place of its own. A field that it lacks is an error.
fn changed<C: swarm_core::Context>(context: &C, changes: Value) -> Result<C, String> {
    let whole = match (serde_json::to_value(context).map_err(|it| it.to_string())?, changes) {
        (Value::Object(own), Value::Object(changes)) => {
            Map::from_iter(own.into_iter().chain(changes)).into()
        }
        (_, other) => other,
    };
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| _ = unknown.get_or_insert(path.to_string());
    let context =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(whole, &mut note));
    let context = context.map_err(|error| error.to_string())?;
    unknown.map_or(Ok(context), |field| Err(format!("it has no field `{field}`")))
}

/// A list, or one item in place of a list.
struct List<T>(Vec<T>);

fn items<T>(list: Option<List<T>>) -> impl Iterator<Item = T> {
    list.into_iter().flat_map(|List(items)| items)
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let list = match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => list,
            one => Value::Array(vec![one]),
        };
        serde_json::from_value(list).map(Self).map_err(D::Error::custom)
    }
}

/// A string, or a whole number in place of one.
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            // `4.20` would be read as `4.2`, which is another text.
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            other => Err(D::Error::custom(format!("expected a text in quotes, not {other}"))),
        }
    }
}

/// A tool's name, or an object.
struct WrittenCall(Call);

impl<'de> Deserialize<'de> for WrittenCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a tool's name, or an object with `tool`")]
        struct Fields {
            #[serde(alias = "name")]
            tool: String,
            arguments: Option<Value>,
            status: Option<CallStatus>,
        }
        let Fields { tool, arguments, status } = match Value::deserialize(deserializer)? {
            Value::String(tool) => return Ok(Self(Call::named(tool))),
            other => serde_json::from_value(other).map_err(D::Error::custom)?,
        };
        let call = arguments.into_iter().fold(Call::named(tool), Call::with);
        Ok(Self(status.into_iter().fold(call, Call::status)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `decision`")]
struct WrittenDecision {
    tool: Option<String>,
    arguments: Option<Value>,
    decision: Choice,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Reject(String),
    Answer(Value),
}
