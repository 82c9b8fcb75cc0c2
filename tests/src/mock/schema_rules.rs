//! The tools and schemas that the hosted APIs answer with a 400.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::received::{list, text};
use super::rules::{Verdict, is_word, require, starts_well};
use super::{Format, Received};

const COMMON: &str =
    "type description title enum items anyOf properties required additionalProperties format";
const OPENAI_STRICT: &str = "$defs $ref pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems";
const ANTHROPIC_STRICT: &str = "const default pattern";
const GEMINI: &str = "$id $defs $ref $anchor prefixItems minItems maxItems minimum maximum oneOf";
const STRICT_FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
const OTHER_FORMATS: &str = "uri uri-reference iri iri-reference uri-template idn-email idn-hostname json-pointer relative-json-pointer regex";

fn among(word: &str, lists: &[&str]) -> bool {
    lists.iter().flat_map(|words| words.split(' ')).any(|known| known == word)
}

struct Walk<'a> {
    format: Format,
    root: &'a Value,
    strict: bool,
    optional: usize,
    unions: usize,
    properties: usize,
    enum_values: usize,
}

pub(super) fn check(request: &Received) -> Verdict {
    let (format, tools) = (request.format, request.tools());
    require(request.body.get("tools").is_none() || !tools.is_empty(), "`tools` is empty")?;
    require(format != Format::Chat || tools.len() <= 128, "more than 128 tools")?;
    require(format != Format::Gemini || tools.len() <= 512, "more than 512 tools")?;
    let (mut names, mut strict_tools) = (HashSet::new(), 0);
    let mut walk = Walk {
        format,
        root: &Value::Null,
        strict: false,
        optional: 0,
        unions: 0,
        properties: 0,
        enum_values: 0,
    };
    for (position, tool) in tools.iter().enumerate() {
        let (name, root) = (text(&tool["name"]), request.schema(position));
        require(
            is_word(name, 64) && names.insert(name),
            format!("illegal or repeated tool {name:?}"),
        )?;
        require(format != Format::Gemini || starts_well(name), format!("{name} starts badly"))?;
        require(format != Format::Responses || tool["strict"].is_boolean(), "strict is implied")?;
        let composed =
            ["anyOf", "oneOf", "allOf", "enum", "not"].iter().any(|k| root.get(k).is_some());
        let plain_object = root["type"] == "object" && root["properties"].is_object() && !composed;
        require(plain_object, format!("{name}: the root must be an object with properties"))?;
        let mut keys = root["properties"].as_object().into_iter().flat_map(Map::keys);
        let are_words = keys.all(|key| is_word(&key.replace('.', "_"), 64));
        require(format != Format::Anthropic || are_words, format!("{name}: an illegal property"))?;
        (walk.root, walk.strict) = (root, tool["strict"] == true);
        strict_tools += usize::from(walk.strict);
        (walk.properties, walk.enum_values) = (0, 0);
        walk.node(root, 0).map_err(|why| format!("{name}: {why}"))?;
    }
    let within_limits = strict_tools <= 20 && walk.optional <= 24 && walk.unions <= 16;
    require(format != Format::Anthropic || within_limits, "too much to enforce")
}

impl Walk<'_> {
    /// `depth` counts the objects around this schema.
    fn node(&mut self, schema: &Value, depth: usize) -> Verdict {
        let depth = depth + usize::from(schema["type"] == "object");
        let node = schema.as_object().ok_or("a subschema is not an object")?;
        let allowed = match self.format {
            Format::Gemini => Some(GEMINI),
            Format::Anthropic if self.strict => Some(ANTHROPIC_STRICT),
            _ => self.strict.then_some(OPENAI_STRICT),
        };
        for keyword in node.keys() {
            let known = allowed.is_none_or(|own| among(keyword, &[COMMON, own]));
            require(known && keyword != "$schema", format!("unsupported keyword {keyword}"))?;
        }
        if let Some(format) = schema["format"].as_str() {
            let known =
                among(format, &[STRICT_FORMATS, if self.strict { "" } else { OTHER_FORMATS }]);
            require(known, format!("unknown format {format}"))?;
        }
        if let Some(path) = schema["$ref"].as_str() {
            require(node.len() == 1, "a `$ref` has siblings")?;
            require(self.root.pointer(&path[1..]).is_some(), format!("{path} leads nowhere"))?;
        }
        let flags = ["exclusiveMinimum", "exclusiveMaximum", "required"];
        require(!flags.iter().any(|it| schema[it].is_boolean()), "a flag from an old draft")?;
        require(!schema["items"].is_array(), "a list of items")?;
        require(schema["enum"].as_array().is_none_or(|all| !all.is_empty()), "an empty enum")?;
        require(schema.get("description").is_none_or(Value::is_string), "an odd description")?;
        let is_defined = |name: &Value| schema["properties"].get(text(name)).is_some();
        let are_defined = list(&schema["required"]).iter().all(is_defined);
        require(self.format != Format::Gemini || are_defined, "a required property is undefined")?;
        require(!schema["type"].is_array(), "a list of types")?;
        require(schema["type"] != "array" || node.contains_key("items"), "an array without items")?;
        if self.strict {
            self.strict_node(schema)?;
            self.properties += schema["properties"].as_object().map_or(0, Map::len);
            self.enum_values += list(&schema["enum"]).len();
            let fits = depth <= 10 && self.properties <= 5000 && self.enum_values <= 1000;
            require(fits || self.format == Format::Anthropic, "too large for strict mode")?;
        }
        let named = ["properties", "$defs"].map(|keyword| schema[keyword].as_object());
        let listed =
            ["anyOf", "oneOf", "allOf", "prefixItems"].map(|keyword| list(&schema[keyword]));
        let single =
            [node.get("items"), node.get("additionalProperties").filter(|v| v.is_object())];
        (named.into_iter().flatten().flat_map(Map::values))
            .chain(listed.into_iter().flatten())
            .chain(single.into_iter().flatten())
            .try_for_each(|child| self.node(child, depth))
    }

    fn strict_node(&mut self, schema: &Value) -> Verdict {
        let typings = ["type", "anyOf", "$ref"].iter().filter(|k| schema.get(k).is_some()).count();
        require(typings == 1, "a value needs one of `type`, `anyOf` and `$ref`")?;
        self.unions += usize::from(schema.get("anyOf").is_some());
        if schema["type"] == "object" {
            require(schema["additionalProperties"] == false, "an open object")?;
            let properties = schema["properties"].as_object().ok_or("no properties")?;
            let required = schema["required"].as_array().ok_or("no `required`")?;
            self.optional += properties.len() - required.len();
            let all_required = properties.len() == required.len();
            require(all_required || self.format == Format::Anthropic, "an optional property")?;
        }
        Ok(())
    }
}
