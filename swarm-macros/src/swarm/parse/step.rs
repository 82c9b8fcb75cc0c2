//! One step of a flow: `each try a(b.c) or d`, or `match EXPR { PATTERN => STEP, … }`.

use proc_macro2::{Delimiter, Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser as _};
use syn::{Expr, ExprField, Pat, Path, Result, Token, token};

use super::{Parser, condition, is_word, name, tokens_since};
use crate::errors::{closest, error, error_at};
use crate::spelling::expression_text;
use crate::swarm::syntax::{Branch, Input, Match, Prefix, Step, Try};

impl Parser<'_> {
    /// A step, as the list of its alternatives.
    pub(super) fn step(&mut self, input: ParseStream<'_>, stage: usize) -> Result<Vec<Step>> {
        let prefix = self.prefix(input, Prefix::default())?;
        if !input.peek(Token![match]) {
            return self.attempts(input, stage, prefix);
        }
        let mut arms = Vec::new();
        let (subject, choice) = self.arms(input, stage, prefix, &mut arms)?;
        if is_word(input, "or") {
            let help = "write the `or` in each arm that needs it, as in `Kind::Bug => a or b`";
            return Err(error_at(input.span(), "`or` cannot follow a `match`", help));
        }
        let mut choice = Some(Box::new(Match { subject, choice: syn::parse2(choice)? }));
        let steps = arms.into_iter().flat_map(|(pattern, mut steps)| {
            steps[0].branch = match choice.take() {
                Some(choice) => Branch::Match(choice, pattern),
                None => Branch::Arm(pattern),
            };
            steps
        });
        Ok(steps.collect())
    }

    /// Adds any `each` and `try` to those that stand before the `match` around the step.
    fn prefix(&mut self, input: ParseStream<'_>, mut prefix: Prefix) -> Result<Prefix> {
        loop {
            let start = input.span();
            let (word, is_repeated) = if input.parse::<Option<Token![try]>>()?.is_some() {
                ("try", std::mem::replace(&mut prefix.tries, Try::Run) != Try::Never)
            } else if is_each(input) {
                self.errors.keyword(input, "a word of a flow", &["each"])?;
                prefix.tries = if prefix.tries == Try::Never { Try::Never } else { Try::List };
                ("each", std::mem::replace(&mut prefix.each, true))
            } else {
                return Ok(prefix);
            };
            if is_repeated {
                return Err(error_at(start, format!("this step has `{word}` twice"), "keep one"));
            }
        }
    }

    /// `a or b or c`.
    fn attempts(
        &mut self,
        input: ParseStream<'_>,
        stage: usize,
        prefix: Prefix,
    ) -> Result<Vec<Step>> {
        let mut steps = vec![call(input, stage, prefix, Branch::Always)?];
        while is_word(input, "or") {
            input.parse::<Ident>()?;
            if input.peek(Token![match]) {
                let help = "write the `or` in its arms, or put the `match` in a flow of its own";
                return Err(error_at(input.span(), "a `match` cannot follow `or`", help));
            }
            if input.peek(Token![try]) || is_each(input) {
                let word = if input.peek(Token![try]) { "try" } else { "each" };
                let problem = format!("`{word}` covers both sides of an `or`");
                let help = format!("write it once, at the start: `{word} a or b`");
                return Err(error_at(input.span(), problem, help));
            }
            steps.push(call(input, stage, prefix, Branch::Fallback)?);
        }
        if input.peek(Token![|]) || input.peek(Token![else]) || input.peek(Token![?]) {
            let help = "write `a or b` to run `b` if `a` fails, or `try a` to hand the failure on";
            return Err(error_at(input.span(), "a flow recovers with `or` and `try`", help));
        }
        Ok(steps)
    }

    /// Adds each arm's pattern and steps to `arms`. Gives the subject, and the user's own `match`
    /// with each step replaced by its position in `arms`, for the compiler to check.
    fn arms(
        &mut self,
        input: ParseStream<'_>,
        stage: usize,
        prefix: Prefix,
        arms: &mut Vec<(String, Vec<Step>)>,
    ) -> Result<(String, TokenStream)> {
        let keyword: Token![match] = input.parse()?;
        let example = "write `match classify.kind { Kind::Bug => fix, _ => answer }`";
        let malformed = || error(keyword, "`match` needs a value, and then its arms", example);
        let subject = subject(input).map_err(|_| malformed())?;
        let body = group(input, Delimiter::Brace).filter(|body| !body.stream().is_empty());
        let body = body.ok_or_else(malformed)?;
        let parse = |input: ParseStream<'_>| {
            let mut cases = TokenStream::new();
            while !input.is_empty() {
                cases.extend(self.arm(input, stage, prefix, arms)?);
            }
            Ok(cases)
        };
        let cases = parse.parse2(body.stream())?;
        Ok((expression_text(&subject), quote_spanned!(body.span()=> #keyword #subject { #cases })))
    }

    fn arm(
        &mut self,
        input: ParseStream<'_>,
        stage: usize,
        prefix: Prefix,
        arms: &mut Vec<(String, Vec<Step>)>,
    ) -> Result<TokenStream> {
        let pattern = input.call(Pat::parse_multi_with_leading_vert)?;
        let keyword: Option<Token![if]> = input.parse()?;
        let guard = keyword.map(|_| input.parse::<Expr>()).transpose()?;
        let Some(arrow) = input.parse::<Option<Token![=>]>>()? else {
            let help = "write each arm as `Kind::Bug => fix,` with one step";
            return Err(error(&pattern, "expected `=>` after this pattern", help));
        };
        let mut text = expression_text(&pattern);
        text.extend(guard.iter().map(|guard| format!(" if {}", expression_text(guard))));

        let needs_comma = !input.peek(token::Brace) && !input.peek(Token![match]);
        let mut value = |input: ParseStream<'_>| {
            self.arm_value(input, stage, prefix, (&text, guard.is_some()), arms)
        };
        let value = match group(input, Delimiter::Brace) {
            Some(block) => {
                let value = value.parse2(block.stream())?;
                quote_spanned!(block.span()=> { #value })
            }
            None => value(input)?,
        };
        let comma: Option<Token![,]> = input.parse()?;
        if comma.is_none() && needs_comma && !input.is_empty() {
            return Err(error_at(input.span(), "expected `,` after an arm", "add it"));
        }
        let comma = comma.unwrap_or_default();
        Ok(quote!(#pattern #keyword #guard #arrow #value #comma))
    }

    /// What follows an arm's `=>`. `text` is its pattern, with any guard.
    fn arm_value(
        &mut self,
        input: ParseStream<'_>,
        stage: usize,
        prefix: Prefix,
        (text, has_guard): (&str, bool),
        arms: &mut Vec<(String, Vec<Step>)>,
    ) -> Result<TokenStream> {
        let (prefix, first) = (self.prefix(input, prefix)?, arms.len());
        let value = if input.peek(Token![match]) {
            let (subject, choice) = self.arms(input, stage, prefix, arms)?;
            let joint = if has_guard { "&&" } else { "if" };
            for (inner, _) in &mut arms[first..] {
                *inner = format!("{text} {joint} matches!({subject}, {inner})");
            }
            choice
        } else {
            let (start, mut number) = (input.cursor(), Literal::usize_suffixed(first));
            arms.push((text.to_owned(), self.attempts(input, stage, prefix)?));
            // The compiler suggests a missing arm after this, so it must end where the step does.
            if let Some(last) = tokens_since(start, input).into_iter().last() {
                number.set_span(last.span());
            }
            number.into_token_stream()
        };
        if input.peek(Token![->]) {
            let help = "put these steps in a flow of their own, and name that flow here";
            return Err(error(input.parse::<Token![->]>()?, "an arm is one step", help));
        }
        Ok(value)
    }
}

/// Whether `each` or a misspelling of it stands here, rather than a step such as `teach`.
fn is_each(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    let (Ok(word), Ok(next)) = (ahead.parse::<Ident>(), ahead.call(Ident::parse_any)) else {
        return false;
    };
    let ends_step = ["or", "repeat", "until", "yield"].iter().any(|clause| next == clause);
    word == "each" || !ends_step && closest(&word.to_string(), ["each"]).is_some()
}

/// `a`, or `a(b, c.d)`.
fn call(input: ParseStream<'_>, stage: usize, prefix: Prefix, branch: Branch) -> Result<Step> {
    let start = input.span();
    let help = if input.peek(Token![if]) {
        "to choose one, write `match CONDITION { true => a, false => b }`"
    } else if input.peek(token::Paren) {
        "name an agent, a tool, a flow or `user`; to group steps, put them in a flow of their own"
    } else {
        "name an agent, a tool, a flow or `user`"
    };
    let path =
        input.call(Path::parse_mod_style).map_err(|_| error_at(start, "expected a step", help))?;
    let list = |input: ParseStream<'_>| input.parse_terminated(argument, Token![,]);
    let inputs = group(input, Delimiter::Parenthesis).map(|names| list.parse2(names.stream()));
    let inputs = inputs.transpose()?.map(Vec::from_iter);
    Ok(Step { path, stage, prefix, inputs, branch })
}

/// Reads a group, to be parsed apart. Within the declaration's own parser, a mistake in it would
/// be reported again as tokens left over.
fn group(input: ParseStream<'_>, delimiter: Delimiter) -> Option<Group> {
    let is_next = match delimiter {
        Delimiter::Brace => input.peek(token::Brace),
        _ => input.peek(token::Paren),
    };
    is_next.then(|| input.parse().ok())?
}

/// The name of an earlier output. That of a `match` is the word itself.
pub(super) fn output_name(input: ParseStream<'_>) -> Result<Ident> {
    if input.peek(Token![match]) { input.call(Ident::parse_any) } else { name(input) }
}

fn argument(input: ParseStream<'_>) -> Result<Input> {
    let problem = "a step's argument is an earlier output, or a field of one";
    let help = "write `plan` or `plan.questions`; to work a value out, put a tool before this step";
    if !input.peek(Ident::peek_any) {
        return Err(error_at(input.span(), problem, help));
    }
    let (name, mut field) = (output_name(input)?, TokenStream::new());
    while !input.is_empty() && !input.peek(Token![,]) {
        field.extend([input.parse::<TokenTree>()?]);
    }
    field.extend(missing_field(&field));
    if !field.is_empty() && !is_field_path(&field) {
        return Err(error(quote!(#name #field), problem, help));
    }
    Ok(Input { name, field })
}

fn subject(input: ParseStream<'_>) -> Result<Expr> {
    let (ahead, mut tokens) = (input.fork(), TokenStream::new());
    while !ahead.is_empty() && !ahead.peek(token::Brace) {
        tokens.extend([ahead.parse::<TokenTree>()?]);
    }
    let Some(field) = missing_field(&tokens) else { return condition(input) };
    input.advance_to(&ahead);
    syn::parse2(quote!(#tokens #field))
}

/// A name to follow a last `.`. An editor can then complete the field, and the compiler lists them.
fn missing_field(tokens: &TokenStream) -> Option<TokenTree> {
    match tokens.clone().into_iter().last()? {
        TokenTree::Punct(dot) if dot.as_char() == '.' => {
            Some(Ident::new("__name_a_field", dot.span()).into())
        }
        _ => None,
    }
}

/// Whether the tokens are like `.a.0.b`.
fn is_field_path(tokens: &TokenStream) -> bool {
    let Ok(mut expression) = syn::parse2::<Expr>(quote!(output #tokens)) else { return false };
    while let Expr::Field(ExprField { base, .. }) = expression {
        expression = *base;
    }
    matches!(expression, Expr::Path(base) if base.path.is_ident("output"))
}
