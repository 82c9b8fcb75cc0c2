//! From tokens to statements. A statement that cannot be read is skipped, up to its `;`.

mod flow;
mod header;
mod step;

use proc_macro2::{Ident, TokenStream};
use syn::buffer::Cursor;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::parse::discouraged::Speculative;
use syn::{Attribute, Expr, LitStr, Path, Result, Token, braced, bracketed, token};

use super::syntax::{Clauses, Declaration, Statement, alias, short_name, swarm_in};
use crate::errors::{Errors, error, error_at, skip_past};
use crate::spelling::expression_text;

const SETTINGS: [&str; 6] = ["agents", "swarms", "start", "peers", "escalate", "untrusted"];
const CLAUSES: [&str; 5] = ["when", "if", "with", "concurrent", "for"];

pub fn declaration(input: ParseStream<'_>, errors: &mut Errors) -> Result<Declaration> {
    let header = header::parse(input, errors)?;
    let body;
    braced!(body in input);
    if let Some(extra) = input.parse::<TokenStream>()?.into_iter().next() {
        let help = "put the next in a `swarm!` of its own";
        errors.add(extra, "one `swarm!` declares one swarm", help);
    }
    let mut parser = Parser { errors, statements: Vec::new() };
    let (mut source, mut complete) = (Vec::new(), true);
    while !body.is_empty() {
        let attempt = body.fork();
        match parser.statement(&attempt) {
            Ok(text) => {
                source.extend(text);
                body.advance_to(&attempt);
            }
            Err(error) => {
                parser.errors.push(error);
                complete = false;
                skip_past(&body, ';');
            }
        }
    }
    Ok(Declaration { header, statements: parser.statements, source, complete })
}

struct Parser<'a> {
    errors: &'a mut Errors,
    statements: Vec<Statement>,
}

impl Parser<'_> {
    /// Gives the statement as text, unless it is empty.
    fn statement(&mut self, input: ParseStream<'_>) -> Result<Option<String>> {
        let attributes = input.call(Attribute::parse_outer)?;
        let is_known = |attribute: &&Attribute| {
            attribute.path().is_ident("doc") || (is_flow(input) && alias(attribute).is_some())
        };
        let other = attributes.iter().find(|attribute| !is_known(attribute));
        if let Some(other) = other.filter(|it| quote::quote!(#it).to_string().contains("alias")) {
            let help = "write `#[alias = \"old_name\"]` before a flow, or give the option to \
                `#[agent]` or `#[tool]`";
            self.errors.add(other, "an alias cannot be written like this", help);
        } else if let Some(other) = other {
            let help = "put `#[cfg]` on the whole `swarm!`, or use `if cfg!(…)` as a guard";
            self.errors.add(other, "a statement takes no attribute but a doc comment", help);
        }
        let start = input.cursor();
        if input.peek(Token![;]) {
            // An empty statement.
        } else if is_setting(input) {
            self.setting(input)?;
        } else if is_flow(input) {
            self.flow(input, attributes)?;
        } else {
            let statement = self.rule(input)?;
            self.statements.push(statement);
        }
        let tokens = tokens_since(start, input);
        self.semicolon(input, &tokens)?;
        Ok((!tokens.is_empty()).then(|| expression_text(&tokens)))
    }

    /// Ends the statement that has these `tokens`. If the next one follows, only the `;` is missing.
    fn semicolon(&mut self, input: ParseStream<'_>, tokens: &TokenStream) -> Result<()> {
        let help = "each statement ends with a semicolon";
        if input.is_empty() || input.parse::<Option<Token![;]>>()?.is_some() {
            return Ok(());
        } else if !starts_statement(input) && !is_list_item(input) {
            return Err(error_at(input.span(), "expected `;` here", help));
        }
        let last = tokens.clone().into_iter().last().map_or(input.span(), |token| token.span());
        self.errors.push(error_at(last, "expected `;` after this", help));
        input.parse::<Option<Token![,]>>()?;
        Ok(())
    }

    /// `key: value`.
    fn setting(&mut self, input: ParseStream<'_>) -> Result<()> {
        let (key, _) = self.errors.keyword(input, "a statement of `swarm!`", &SETTINGS)?;
        input.parse::<Token![:]>()?;
        let statement = match key {
            "agents" | "swarms" => {
                let paths = list(input, key, Path::parse_mod_style);
                let statement = if key == "agents" { Statement::Agents } else { Statement::Swarms };
                self.statements.push(statement(paths.clone().ok()));
                return paths.map(drop);
            }
            "peers" => Statement::Peers(list(input, key, name)?),
            "untrusted" => Statement::Untrusted(list(input, key, name)?),
            "start" => Statement::Start(name(input)?),
            _ => Statement::Escalate(name(input)?),
        };
        self.statements.push(statement);
        Ok(())
    }

    /// A statement that starts with an agent's name.
    fn rule(&mut self, input: ParseStream<'_>) -> Result<Statement> {
        let from = name(input)?;
        if input.parse::<Option<Token![->]>>()?.is_some() {
            let to = path(input)?;
            let clauses = Box::new(self.clauses(input, &from, short_name(&to))?);
            return Ok(Statement::Handoff { from, to, clauses });
        } else if input.parse::<Option<Token![=>]>>()?.is_some() {
            return self.redirect(input, from);
        } else if input.peek(Token![<]) {
            let help = format!("write an edge each way, or `peers: [{from}, …];`");
            return Err(error_at(input.span(), "an edge points from left to right", help));
        } else if SETTINGS.iter().any(|key| from == key) && !is_rule_word(input) {
            let help = format!("write `{from}: …;`");
            return Err(error(&from, format!("expected `:` after `{from}`"), help));
        }
        let (key, _) = self.errors.keyword(input, "a rule", &["->", "=>", "then", "requires"])?;
        if key != "then" {
            return Ok(Statement::Requires { agent: from, guard: condition(input)? });
        }
        let next = name(input)?;
        if let Some(word) = input.parse::<Option<Token![if]>>()? {
            let help = "use `a => b if …;`, which code takes whenever `a` is about to speak";
            return Err(error(word, "`then` takes no condition", help));
        }
        Ok(if from == "default" {
            Statement::DefaultThen(next)
        } else {
            Statement::Then { from, next }
        })
    }

    /// What follows `from =>`.
    fn redirect(&mut self, input: ParseStream<'_>, from: Ident) -> Result<Statement> {
        let to = name(input)?;
        let mut clauses = self.clauses(input, &from, &to)?;
        if let Some(when) = &clauses.when {
            let problem = "no model reads a `when` on `=>`, because code takes this edge";
            let help = "use `if` with a condition, or write `->` to let the model choose";
            self.errors.add(when, problem, help);
            // The edge was meant to have an `if`, so it must not be reported as hiding later edges.
            clauses.guard = Some(syn::parse_quote!(true));
        } else if let Some((clause, word)) = clauses.for_flow() {
            self.errors.add(word, format!("`{clause}` is for a `->` edge to a flow"), "remove it");
        }
        Ok(Statement::Redirect { from, to, guard: clauses.guard })
    }

    fn clauses(&mut self, input: ParseStream<'_>, from: &Ident, to: &Ident) -> Result<Clauses> {
        let mut clauses = Clauses::default();
        if input.peek(Token![->]) || (input.peek(Token![,]) && !is_list_item(input)) {
            let help = format!(
                "write each edge as its own statement, or make a pipeline with `flow name = {from} -> {to} …;`"
            );
            return Err(error_at(input.span(), "an edge has one target", help));
        }
        while input.peek(Ident::peek_any) && !starts_statement(input) {
            if is_word(input, "or") {
                let help = format!("lead the edge to a flow, such as `flow name = {to} or …;`");
                return Err(error_at(input.span(), "`or` is for the steps of a flow", help));
            }
            let (key, token) = self.errors.keyword(input, "a clause of an edge", &CLAUSES)?;
            let repeated = match key {
                "when" => clauses.when.replace(when(input)?).is_some(),
                "if" => clauses.guard.replace(guard(input)?).is_some(),
                "concurrent" => clauses.concurrent.replace(token.clone()).is_some(),
                "for" => {
                    let (_, word) =
                        self.errors.keyword(input, "a reader of a result", &["user"])?;
                    clauses.for_user.replace(word).is_some()
                }
                _ => clauses.carry.replace(self.carry(input)?).is_some(),
            };
            if repeated {
                self.errors.add(token, format!("this edge has `{key}` twice"), "keep one of them");
            }
        }
        Ok(clauses)
    }

    /// What follows `with`.
    fn carry(&mut self, input: ParseStream<'_>) -> Result<(&'static str, Ident)> {
        let what = "something that a nested chat can carry";
        let (choice, word) = self.errors.keyword(input, what, &["recent", "history", "nothing"])?;
        let variant = match choice {
            "recent" => "Recent",
            "history" => "All",
            _ => "Nothing",
        };
        Ok((variant, word))
    }
}

/// The tokens that have been read since `start`.
fn tokens_since(mut start: Cursor<'_>, input: ParseStream<'_>) -> TokenStream {
    let mut tokens = TokenStream::new();
    while let Some((token, next)) = start.token_tree().filter(|_| start < input.cursor()) {
        tokens.extend([token]);
        start = next;
    }
    tokens
}

fn when(input: ParseStream<'_>) -> Result<LitStr> {
    let help = "put it in quotes, or use `if` for a condition that code decides";
    let text: Option<LitStr> = input.parse()?;
    text.ok_or_else(|| error_at(input.span(), "`when` takes text for the model to read", help))
}

fn guard(input: ParseStream<'_>) -> Result<Expr> {
    if input.peek(LitStr) && (input.peek2(Token![;]) || input.peek2(Ident::peek_any)) {
        let help = "for text that the model reads, use `when`";
        return Err(error_at(input.span(), "`if` takes a condition that code decides", help));
    }
    condition(input)
}

fn is_setting(input: ParseStream<'_>) -> bool {
    input.peek(Ident::peek_any) && input.peek2(Token![:]) && !input.peek2(Token![::])
}

fn is_flow(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    let (Ok(first), Ok(second)) = (ahead.call(Ident::parse_any), ahead.call(Ident::parse_any))
    else {
        return false;
    };
    let assigns = ahead.peek(Token![=]) && !ahead.peek(Token![==]) && !ahead.peek(Token![=>]);
    (first == "flow" || assigns) && second != "then" && second != "requires"
}

/// Whether a new statement starts here, so that only a `;` is missing.
fn starts_statement(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    let is_rule = ahead.call(Ident::parse_any).is_ok()
        && (ahead.peek(Token![->]) || ahead.peek(Token![=>]) || is_rule_word(&ahead));
    is_rule || is_setting(input) || is_flow(input) || input.peek(Token![#])
}

fn is_rule_word(input: ParseStream<'_>) -> bool {
    is_word(input, "then") || is_word(input, "requires")
}

fn is_word(input: ParseStream<'_>, word: &str) -> bool {
    input.fork().parse::<Ident>().is_ok_and(|found| found == word)
}

/// Whether the `,` here stands between two statements.
fn is_list_item(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    ahead.parse::<Token![,]>().is_ok() && (ahead.is_empty() || starts_statement(&ahead))
}

fn path(input: ParseStream<'_>) -> Result<Path> {
    let start = input.span();
    input.call(Path::parse_mod_style).map_err(|_| {
        let help = "write an agent's name as it is in `agents:`, without quotes";
        error_at(start, "expected a name", help)
    })
}

fn name(input: ParseStream<'_>) -> Result<Ident> {
    let path = path(input)?;
    path.get_ident().cloned().ok_or_else(|| misplaced(&path))
}

/// The error for a path where a name belongs.
pub fn misplaced(path: &Path) -> syn::Error {
    let (problem, name) = match swarm_in(path) {
        Some(swarm) => ("only a step or a `->` edge can name something in another swarm", swarm),
        None => (
            "a path stands only in a list, and for a tool or another swarm's flow",
            short_name(path),
        ),
    };
    error(path, problem, format!("write `{name}`"))
}

fn list<T>(
    input: ParseStream<'_>,
    key: &str,
    item: fn(ParseStream<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mistake = |span| {
        let names = if key == "swarms" { "billing::Billing" } else { "triage, billing" };
        let help = format!("write `{key}: [{names}];`");
        error_at(span, format!("`{key}` takes a list of names"), help)
    };
    if !input.peek(token::Bracket) {
        return Err(mistake(input.span()));
    }
    let items;
    bracketed!(items in input);
    let items = items.parse_terminated(item, Token![,]).map_err(|error| mistake(error.span()))?;
    Ok(items.into_iter().collect())
}

fn condition(input: ParseStream<'_>) -> Result<Expr> {
    input.call(Expr::parse_without_eager_brace)
}
