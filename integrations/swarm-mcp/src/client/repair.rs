//! Turning what Python and JavaScript write as JSON into JSON that `serde_json` reads unchanged.

/// Quotes the numbers that would be refused or rounded, such as `NaN`, and replaces each half of a
/// surrogate pair that stands alone with U+FFFD. Everything else is copied.
pub(crate) fn repair(mut json: &str) -> String {
    let (mut repaired, mut in_string) = (String::with_capacity(json.len()), false);
    while let Some(first) = json.chars().next() {
        let length = match first {
            '\\' => match (code_unit(json), json.get(6..).and_then(code_unit)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
                (Some(0xD800..=0xDFFF), _) => {
                    repaired.push(char::REPLACEMENT_CHARACTER);
                    json = &json[6..];
                    continue;
                }
                _ => json.chars().take(2).map(char::len_utf8).sum(),
            },
            '"' => {
                in_string = !in_string;
                1
            }
            _ if in_string => json.find(['"', '\\']).unwrap_or(json.len()),
            _ if is_in_word(first) => json.find(|c| !is_in_word(c)).unwrap_or(json.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = json.split_at(length);
        let quote = if !in_string && needs_quotes(token) { "\"" } else { "" };
        repaired.extend([quote, token, quote]);
        json = rest;
    }
    repaired
}

/// The value of a `\uXXXX` at the start of `json`.
fn code_unit(json: &str) -> Option<u16> {
    u16::from_str_radix(json.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.')
}

fn needs_quotes(token: &str) -> bool {
    let Ok(number) = token.parse::<f64>() else { return false };
    let is_long_integer = !token.contains(['.', 'e', 'E'])
        && token.parse::<i64>().is_err()
        && token.parse::<u64>().is_err();
    !number.is_finite() || (is_long_integer && number.to_string() != token)
}
