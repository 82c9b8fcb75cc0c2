//! The options of `#[tool]` and `#[agent]`.

use proc_macro2::{Ident, TokenStream};
use syn::parse::ParseStream;
use syn::{Expr, ExprLit, Lit, LitStr, Path, Token, Type, bracketed};

use super::Kind;
use crate::errors::{Errors, error};
use crate::options::{self, Entry};

#[derive(Default)]
pub struct Options {
    pub krate: TokenStream,
    pub name: Option<LitStr>,
    pub aliases: Vec<LitStr>,
    pub timeout_millis: Option<u64>,
    pub concurrent: bool,
    pub read_only: bool,
    pub untrusted: bool,
    pub sensitive: bool,
    pub requires: Option<Expr>,
    pub approval: Option<Expr>,
    pub check: Option<Expr>,
    /// Each is the word as the user wrote it, for errors to point at.
    pub deferred: Option<Ident>,
    pub external: Option<Ident>,
    pub tools: Vec<Path>,
    pub output: Option<Type>,
    /// False if an option could not be read.
    pub complete: bool,
}

impl Options {
    pub fn none(krate: TokenStream) -> Self {
        Self { krate, ..Self::default() }
    }

    pub fn parse(kind: Kind, tokens: TokenStream, errors: &mut Errors) -> Self {
        let keys: &[_] = match kind {
            Kind::Tool => &[
                "name",
                "alias",
                "timeout",
                "concurrent",
                "read_only",
                "requires",
                "check",
                "approval",
                "deferred",
                "external",
                "untrusted",
                "sensitive",
                "crate",
            ],
            Kind::Agent => &["tools", "name", "alias", "output", "crate"],
        };
        let mut options = Self::none(options::default_crate());
        options.complete = options::parse(tokens, kind.word(), keys, errors, |it| options.read(it));
        options
    }

    /// Whether `approval` has no condition but `true`.
    pub fn approval_always(&self) -> bool {
        matches!(&self.approval, Some(Expr::Lit(ExprLit { lit: Lit::Bool(it), .. })) if it.value)
    }

    fn read(&mut self, entry: &Entry<'_>) -> syn::Result<()> {
        match entry.key {
            "crate" => self.krate = entry.crate_path()?,
            "name" => self.name = Some(entry.value("\"look_up\"")?),
            "alias" => self.aliases.push(entry.value("\"old_name\"")?),
            "read_only" => self.read_only = flag(entry)?,
            "untrusted" => self.untrusted = flag(entry)?,
            "sensitive" => self.sensitive = flag(entry)?,
            "timeout" => self.timeout_millis = Some(millis(&entry.value("\"30s\"")?)?),
            "concurrent" => self.concurrent = flag(entry)?,
            "requires" => self.requires = Some(entry.value("ctx.signed_in")?),
            "approval" if entry.at_end() => self.approval = Some(syn::parse_quote!(true)),
            "approval" => self.approval = Some(entry.value("amount > 100")?),
            "check" => self.check = Some(entry.value("may_refund(order, db).await")?),
            "deferred" => self.deferred = flag(entry)?.then(|| entry.token.clone()),
            "external" => self.external = flag(entry)?.then(|| entry.token.clone()),
            "tools" => self.tools = entry.value_with("[look_up, refund]", paths)?,
            _ => self.output = Some(entry.value("Report")?),
        }
        Ok(())
    }
}

fn flag(entry: &Entry<'_>) -> syn::Result<bool> {
    if entry.at_end() {
        return Ok(true);
    }
    let key = &entry.token;
    Err(error(key, format!("`{key}` takes no value"), "write it alone, or leave it out"))
}

fn paths(input: ParseStream<'_>) -> syn::Result<Vec<Path>> {
    let list;
    bracketed!(list in input);
    Ok(list.parse_terminated(Path::parse_mod_style, Token![,])?.into_iter().collect())
}

fn millis(literal: &LitStr) -> syn::Result<u64> {
    let text = literal.value().to_lowercase();
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = match &text.trim()[number.len()..] {
        "ms" => 1.0,
        "s" => 1e3,
        "m" => 60e3,
        "h" => 3600e3,
        _ => f64::NAN,
    };
    match number.trim().parse::<f64>().map(|number| (number * unit).round()) {
        Ok(millis) if (1.0..1e15).contains(&millis) => Ok(millis as u64),
        _ => Err(error(
            literal,
            format!("`{}` is not a timeout", literal.value()),
            "write a number above zero and one of the units `ms`, `s`, `m` and `h`, as in \"30s\"",
        )),
    }
}
