//! The `key` and `key = value` lists in attributes.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitStr, Path, Token};

use crate::errors::{Errors, error, error_at, skip_past};

/// One key, and the input after it.
pub struct Entry<'a> {
    pub key: &'static str,
    pub token: Ident,
    pub input: ParseStream<'a>,
}

impl Entry<'_> {
    /// Reads `= value`. The example shows how the option is written.
    pub fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        self.value_with(example, T::parse)
    }

    pub fn value_with<T>(
        &self,
        example: &str,
        parse: impl FnOnce(ParseStream<'_>) -> syn::Result<T>,
    ) -> syn::Result<T> {
        let (key, help) = (self.key, format!("write `{} = {example}`", self.key));
        if self.input.parse::<Token![=]>().is_err() || self.at_end() {
            return Err(error(&self.token, format!("`{key}` needs `=` and a value"), help));
        }
        let start = self.input.span();
        parse(self.input).map_err(|_| {
            error_at(start, format!("this is not a value that `{key}` can have"), help)
        })
    }

    pub fn at_end(&self) -> bool {
        self.input.is_empty() || self.input.peek(Token![,])
    }

    /// Reads the value of `crate`, with or without quotes.
    pub fn crate_path(&self) -> syn::Result<TokenStream> {
        let path: Path = self.value_with("my_swarm_core", |input| {
            if input.peek(LitStr) { input.parse::<LitStr>()?.parse() } else { input.parse() }
        })?;
        Ok(quote!(#path))
    }
}

pub fn default_crate() -> TokenStream {
    quote!(::swarm_core)
}

/// Where to say something that other libraries take as an option.
fn redirection(attribute: &str, key: &str) -> Option<&'static str> {
    Some(match (attribute, key) {
        (_, "description" | "desc" | "doc") => "write the description as a doc comment (`/// …`)",
        ("data", _) if key == "derive" || key.starts_with(char::is_uppercase) => {
            "derive other traits below it, as in `#[derive(Clone, Debug)]`"
        }
        ("agent", "instructions" | "prompt" | "system" | "preamble") => {
            "return the instructions from the function's body"
        }
        ("agent", "model" | "temperature") => "set it on the swarm, with `model_for`",
        ("agent", "handoffs") => "declare handoffs in `swarm!`, as in `triage -> billing;`",
        ("agent", "requires") => "say it in `swarm!`, as in `billing requires ctx.signed_in;`",
        ("param", "min" | "max" | "minimum" | "maximum") => {
            "write `range = 1..=50`, or `range = 1..`"
        }
        ("param", "min_length" | "max_length") => "write `length = 1..=50`, or `length = ..=50`",
        ("param", "optional" | "required") => {
            "a parameter is optional if it is an `Option` or has a `default`"
        }
        _ => return None,
    })
}

/// Calls `read` for each entry, and returns whether all could be read.
pub fn parse(
    tokens: TokenStream,
    attribute: &str,
    keys: &[&'static str],
    errors: &mut Errors,
    mut read: impl FnMut(&Entry<'_>) -> syn::Result<()>,
) -> bool {
    let what = format!("an option of `#[{attribute}]`");
    let mut seen = Vec::new();
    let mut entry = |input: ParseStream<'_>, errors: &mut Errors| {
        let (key, token) = errors.keyword(input, &what, keys)?;
        if seen.contains(&key) && key != "alias" {
            return Err(error(token, format!("`{key}` is given twice"), "keep one of them"));
        }
        seen.push(key);
        let entry = Entry { key, token, input };
        read(&entry)?;
        if entry.at_end() {
            return Ok(());
        }
        Err(syn::Error::new(input.span(), format!("expected `,` after the option `{key}`")))
    };
    let entries = |input: ParseStream<'_>| {
        let (mut complete, mut advised) = (true, Vec::new());
        while !input.is_empty() {
            let attempt = input.fork();
            if let Ok(key) = input.fork().parse::<Ident>()
                && let Some(help) = redirection(attribute, &key.to_string())
            {
                // `min = 1, max = 5` is one mistake.
                if !advised.contains(&help) {
                    errors.add(&key, format!("`{key}` is not {what}"), help);
                    advised.push(help);
                }
                complete = false;
            } else if let Err(error) = entry(&attempt, errors) {
                errors.push(error);
                complete = false;
            } else {
                input.advance_to(&attempt);
            }
            skip_past(input, ',');
        }
        Ok(complete)
    };
    entries.parse2(tokens).unwrap_or(false)
}
