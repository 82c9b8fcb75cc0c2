//! From tokens to statements. A statement that cannot be read is skipped, up to its `;`.

use proc_macro2::{Ident, TokenTree};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::parse::discouraged::Speculative;
use syn::{
    Attribute, Error, Expr, LitStr, Path, Result, Token, braced, bracketed, parenthesized, token,
};

use super::header;
use super::syntax::{Clauses, Declaration, Flow, Statement, Step};
use crate::errors::{Errors, error};

pub fn declaration(input: ParseStream<'_>, errors: &mut Errors) -> Result<Declaration> {
    let header = header::parse(input, errors)?;
    let body;
    braced!(body in input);
    if !input.is_empty() {
        let rest: proc_macro2::TokenStream = input.parse()?;
        let first = rest.into_iter().next();
        errors.add(
            first,
            "one `swarm!` declares one swarm",
            "put the next in a `swarm!` of its own",
        );
    }
    let mut parser = Parser { errors, statements: Vec::new() };
    let mut complete = true;
    while !body.is_empty() {
        let attempt = body.fork();
        match parser.statement(&attempt) {
            Ok(()) => body.advance_to(&attempt),
            Err(error) => {
                parser.errors.push(error);
                complete = false;
                while !body.is_empty() && body.parse::<Option<Token![;]>>()?.is_none() {
                    body.parse::<TokenTree>()?;
                }
            }
        }
    }
    Ok(Declaration { header, statements: parser.statements, complete })
}

struct Parser<'a> {
    errors: &'a mut Errors,
    statements: Vec<Statement>,
}

impl Parser<'_> {
    fn statement(&mut self, input: ParseStream<'_>) -> Result<()> {
        let attributes = input.call(Attribute::parse_outer)?;
        if let Some(other) = attributes.iter().find(|attribute| !attribute.path().is_ident("doc")) {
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
        if input.is_empty() || input.parse::<Option<Token![;]>>()?.is_some() {
            return Ok(());
        } else if !starts_statement(input) && !is_list_item(input) {
            let message = "expected `;` here\nhelp: each statement ends with a semicolon";
            return Err(Error::new(input.span(), message));
        }
        let mut last = start;
        while let Some((_, next)) = last.token_tree().filter(|(_, next)| *next < input.cursor()) {
            last = next;
        }
        let message = "expected `;` after this\nhelp: each statement ends with a semicolon";
        self.errors.push(Error::new(last.span(), message));
        input.parse::<Option<Token![,]>>()?;
        Ok(())
    }

    /// `key: value`.
    fn setting(&mut self, input: ParseStream<'_>) -> Result<()> {
        let keys = ["agents", "start", "peers", "escalate"];
        let (key, _) = self.errors.keyword(input, "a statement of `swarm!`", &keys)?;
        input.parse::<Token![:]>()?;
        let statement = match key {
            "agents" => {
                let agents = list(input, key, Path::parse_mod_style);
                self.statements.push(Statement::Agents(agents.clone().ok()));
                return agents.map(drop);
            }
            "peers" => Statement::Peers(list(input, key, name)?),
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
            let to = name(input)?;
            let clauses = Box::new(self.clauses(input, &from, &to)?);
            return Ok(Statement::Handoff { from, to, clauses });
        } else if input.parse::<Option<Token![=>]>>()?.is_some() {
            let to = name(input)?;
            let clauses = self.clauses(input, &from, &to)?;
            if let Some(when) = &clauses.when {
                let problem = "no model reads a `when` on `=>`, because code takes this edge";
                self.errors.add(
                    when,
                    problem,
                    "use `if` with a condition, or write `->` to let the model choose",
                );
                return Ok(Statement::Redirect { from, to, guard: Some(syn::parse_quote!(true)) });
            } else if let Some((_, word)) = &clauses.carry {
                self.errors.add(word, "`with` is for a `->` edge to a flow", "remove it");
            }
            return Ok(Statement::Redirect { from, to, guard: clauses.guard });
        } else if input.peek(Token![<]) {
            let help = format!("write an edge each way, or `peers: [{from}, …];`");
            return Err(Error::new(
                input.span(),
                format!("an edge points from left to right\nhelp: {help}"),
            ));
        } else if ["agents", "start", "peers", "escalate"].iter().any(|key| from == key)
            && !is_rule_word(input)
        {
            return Err(error(
                &from,
                format!("expected `:` after `{from}`"),
                format!("write `{from}: …;`"),
            ));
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

    fn clauses(&mut self, input: ParseStream<'_>, from: &Ident, to: &Ident) -> Result<Clauses> {
        let mut clauses = Clauses::default();
        if input.peek(Token![->]) || (input.peek(Token![,]) && !is_list_item(input)) {
            let help = format!(
                "write each edge as its own statement, or make a pipeline with `flow name = {from} -> {to} …;`"
            );
            return Err(Error::new(input.span(), format!("an edge has one target\nhelp: {help}")));
        }
        while input.peek(Ident::peek_any) && !starts_statement(input) {
            let (key, token) =
                self.errors.keyword(input, "a clause of an edge", &["when", "if", "with"])?;
            let repeated = match key {
                "when" if input.peek(LitStr) => clauses.when.replace(input.parse()?).is_some(),
                "when" => {
                    let help = "put it in quotes, or use `if` for a condition that code decides";
                    return Err(Error::new(
                        input.span(),
                        format!("`when` takes text for the model to read\nhelp: {help}"),
                    ));
                }
                "if" if input.peek(LitStr)
                    && (input.peek2(Token![;]) || input.peek2(Ident::peek_any)) =>
                {
                    let problem = "`if` takes a condition that code decides";
                    return Err(error(
                        input.parse::<LitStr>()?,
                        problem,
                        "for text that the model reads, use `when`",
                    ));
                }
                "if" => clauses.guard.replace(condition(input)?).is_some(),
                _ => {
                    let choices = ["recent", "history", "nothing"];
                    let (choice, word) = self.errors.keyword(
                        input,
                        "something that a nested chat can carry",
                        &choices,
                    )?;
                    let variant = match choice {
                        "recent" => "Recent",
                        "history" => "All",
                        _ => "Nothing",
                    };
                    clauses.carry.replace((variant, word)).is_some()
                }
            };
            if repeated {
                self.errors.add(token, format!("this edge has `{key}` twice"), "keep one of them");
            }
        }
        Ok(clauses)
    }

    fn flow(&mut self, input: ParseStream<'_>, attributes: Vec<Attribute>) -> Result<()> {
        self.errors.keyword(input, "a statement of `swarm!`", &["flow"])?;
        let name = name(input)?;
        let mut flow =
            Flow { attributes, name, steps: Vec::new(), repeat: None, until: None, yields: None };
        // Even a broken flow is declared, so that edges to it raise nothing more.
        let result = self.flow_body(input, &mut flow);
        if result.is_err() {
            (flow.steps, flow.repeat, flow.until, flow.yields) = (Vec::new(), None, None, None);
        }
        self.statements.push(Statement::Flow(Box::new(flow)));
        result
    }

    fn flow_body(&mut self, input: ParseStream<'_>, flow: &mut Flow) -> Result<()> {
        if input.parse::<Token![=]>().is_err() {
            let help = format!("write `flow {} = a -> b;`", flow.name);
            return Err(error(&flow.name, "expected `=` after the name of a flow", help));
        }
        let mut stage = 0;
        loop {
            flow.steps.push(self.step(input, stage)?);
            if input.parse::<Option<Token![->]>>()?.is_some() {
                stage += 1;
            } else if input.peek(Token![=>]) {
                return Err(error(
                    input.parse::<Token![=>]>()?,
                    "`=>` has no meaning in a flow",
                    "write `->`",
                ));
            } else if input.parse::<Option<Token![,]>>()?.is_none() {
                break;
            }
        }
        while input.peek(Ident::peek_any) && !starts_statement(input) {
            let (key, token) =
                self.errors.keyword(input, "a clause of a flow", &["repeat", "until", "yield"])?;
            let repeated = match key {
                "repeat" => flow.repeat.replace(rounds(input, &token)?).is_some(),
                "until" if flow.repeat.is_none() => {
                    let problem = "`until` needs a limit on the rounds before it";
                    return Err(error(token, problem, "write `repeat 3 until …`"));
                }
                "until" => flow.until.replace(condition(input)?).is_some(),
                _ => flow.yields.replace(name(input)?).is_some(),
            };
            if repeated {
                self.errors.add(token, format!("this flow has `{key}` twice"), "keep one of them");
            }
        }
        Ok(())
    }

    fn step(&mut self, input: ParseStream<'_>, stage: usize) -> Result<Step> {
        let resembles_each =
            |word: Ident| crate::errors::closest(&word.to_string(), ["each"]).is_some();
        let each = input.peek2(Ident::peek_any) && input.fork().parse().is_ok_and(resembles_each);
        if each {
            self.errors.keyword(input, "a word of a flow", &["each"])?;
        }
        let start = input.span();
        let path = input.call(Path::parse_mod_style).map_err(|_| {
            Error::new(start, "expected a step\nhelp: name an agent, a tool, a flow or `user`")
        })?;
        let mut inputs = None;
        if input.peek(token::Paren) {
            let names;
            parenthesized!(names in input);
            inputs = Some(names.parse_terminated(name, Token![,])?.into_iter().collect());
        }
        Ok(Step { path, stage, each, inputs })
    }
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
    input.fork().parse::<Ident>().is_ok_and(|word| word == "then" || word == "requires")
}

/// Whether the `,` here stands between two statements.
fn is_list_item(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    ahead.parse::<Token![,]>().is_ok() && (ahead.is_empty() || starts_statement(&ahead))
}

fn name(input: ParseStream<'_>) -> Result<Ident> {
    let start = input.span();
    let path = input.call(Path::parse_mod_style).map_err(|_| {
        Error::new(
            start,
            "expected a name\nhelp: write an agent's name as it is in `agents:`, without quotes",
        )
    })?;
    path.get_ident().cloned().ok_or_else(|| {
        let short = super::syntax::short_name(&path);
        error(
            &path,
            "a path stands only in `agents:`, and for a tool in a flow",
            format!("write `{short}`"),
        )
    })
}

fn list<T>(
    input: ParseStream<'_>,
    key: &str,
    item: fn(ParseStream<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mistake = |span| {
        Error::new(
            span,
            format!("`{key}` takes a list of names\nhelp: write `{key}: [triage, billing];`"),
        )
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

fn rounds(input: ParseStream<'_>, keyword: &Ident) -> Result<Expr> {
    if input.is_empty()
        || input.peek(Token![;])
        || input.fork().parse::<Ident>().is_ok_and(|word| word == "until")
    {
        return Err(error(keyword, "`repeat` needs a number of rounds", "write `repeat 3`"));
    }
    input.parse()
}
