//! Reads a flow string: the notation of `swarm!`, without expressions.
//!
//! ```text
//! flow  = stage ("->" stage)* ["repeat" number] ["yield" name]
//! stage = step ("," step)*
//! step  = ["each"] name ["(" name ("," name)* ")"]
//! ```

mod lexer;

use std::ops::Range;

use self::lexer::Token;
use super::error::{BuildError, BuildErrorKind, excerpt_of};
use super::flow::ResolvedFlow;
use super::names::{MAX_NAME_LENGTH, NameIndex};
use crate::graph::Callee;

/// The most bytes in a flow string.
pub const MAX_FLOW_LENGTH: usize = 64 * 1024;

const MAX_NAME_WORDS: usize = MAX_NAME_LENGTH.div_ceil(2);

pub(super) fn parse(text: &str, names: &NameIndex<Callee>) -> Result<ResolvedFlow, BuildError> {
    let mut parser = Parser::new(text, names)?;
    parser.flow()?;
    Ok(parser.resolved)
}

/// Where a step stands in a flow string, which need not be free of mistakes.
pub(super) fn mention(
    text: &str,
    names: &NameIndex<Callee>,
    callee: Callee,
) -> Option<Range<usize>> {
    let mut parser = Parser::new(text, names).ok()?;
    while parser.next < parser.tokens.len() {
        parser.next += usize::from(parser.starts_with_each());
        let is_quoted = matches!(parser.token(parser.next), Some(Token::Quoted(_)));
        let is_name = is_quoted || parser.known_name(parser.next).is_some();
        match is_name.then(|| parser.name()) {
            Some(Ok((found, span))) if found == callee => return Some(span),
            Some(Ok(_)) => {}
            Some(Err(_)) | None => parser.next += 1,
        }
    }
    None
}

fn syntax_error(message: impl AsRef<str>, span: Range<usize>) -> BuildError {
    BuildError::new(BuildErrorKind::Syntax, message).at(span)
}

struct Parser<'p> {
    text: &'p str,
    names: &'p NameIndex<Callee>,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
    resolved: ResolvedFlow,
}

impl<'p> Parser<'p> {
    fn new(text: &'p str, names: &'p NameIndex<Callee>) -> Result<Self, BuildError> {
        if text.len() > MAX_FLOW_LENGTH {
            let length = text.len();
            let message =
                format!("this flow has {length} bytes, and the limit is {MAX_FLOW_LENGTH}");
            return Err(BuildError::new(BuildErrorKind::Limit, message));
        }
        let tokens = lexer::tokens(text)?;
        if tokens.is_empty() {
            let error = BuildError::new(BuildErrorKind::Syntax, "this flow is empty");
            return Err(error.with_help("list its steps, such as `plan -> write, review`"));
        }
        Ok(Self { text, names, tokens, next: 0, resolved: ResolvedFlow::default() })
    }

    fn flow(&mut self) -> Result<(), BuildError> {
        for stage in 0.. {
            self.step(stage)?;
            while self.eat(&Token::Comma) {
                self.step(stage)?;
            }
            if !self.eat(&Token::Arrow) {
                break;
            }
        }
        while self.next < self.tokens.len() {
            self.ending()?;
        }
        Ok(())
    }

    fn step(&mut self, stage: usize) -> Result<(), BuildError> {
        let each = self.starts_with_each();
        self.next += usize::from(each);
        let (callee, span) = self.name()?;
        let inputs = self.eat(&Token::Open).then(|| self.inputs(stage)).transpose()?;
        self.resolved.push(callee, stage, each, inputs).map_err(|error| error.at(span.clone()))?;
        self.resolved.spans.push(span);
        Ok(())
    }

    /// Whether `each` is the keyword here, rather than the first word of a name.
    fn starts_with_each(&self) -> bool {
        if !self.is_keyword(self.next, "each") {
            return false;
        }
        let Some(end) = self.known_name(self.next) else { return true };
        let is_exact = self.names.find_exactly(self.source(self.next..end)).is_some();
        let has_step = self.known_name(self.next + 1).is_some()
            || matches!(self.token(self.next + 1), Some(Token::Quoted(_)));
        has_step && (!is_exact || end == self.next + 1)
    }

    /// The named inputs of a step in this stage, up to the closing bracket.
    fn inputs(&mut self, stage: usize) -> Result<Vec<usize>, BuildError> {
        let open = self.span(self.next - 1);
        let mut inputs = Vec::new();
        loop {
            let (callee, span) = self.name()?;
            let input = self.resolved.find_input(stage, callee, &self.text[span.clone()]);
            inputs.push(input.map_err(|error| error.at(span))?);
            let has_comma = self.eat(&Token::Comma);
            if self.eat(&Token::Close) {
                return Ok(inputs);
            } else if self.token(self.next) == Some(&Token::Open) {
                let error = syntax_error("brackets do not nest", self.span(self.next));
                return Err(error.with_help("they hold only the names of earlier steps"));
            } else if !has_comma {
                return Err(syntax_error("this `(` is never closed", open));
            }
        }
    }

    /// One of the clauses that may follow the last stage.
    fn ending(&mut self) -> Result<(), BuildError> {
        let (at, span) = (self.next, self.span(self.next));
        self.next += 1;
        if self.is_keyword(at, "repeat") && self.resolved.rounds.is_none() {
            let rounds = self.word(self.next).and_then(|word| word.parse().ok());
            let Some(rounds @ 1..) = rounds else {
                let span = span.start..self.span(self.next.min(self.tokens.len() - 1)).end;
                let error = syntax_error("`repeat` needs a number of rounds, from 1 up", span);
                return Err(error.with_help("for example, `write -> review repeat 3`"));
            };
            self.resolved.rounds = Some(rounds);
            self.next += 1 + usize::from(self.is_keyword(self.next + 1, "times"));
            return Ok(());
        }
        if self.is_keyword(at, "yield") && self.resolved.yields.is_none() {
            let (callee, span) = self.name()?;
            let name = &self.text[span.clone()];
            return self.resolved.set_yield(callee, name).map_err(|error| error.at(span));
        }
        let found = excerpt_of(self.source(at..at + 1));
        let error = syntax_error(format!("`{found}` does not belong here"), span);
        Err(error.with_help(if self.is_keyword(at, "until") {
            "a flow string holds no expressions: give the condition to the builder's `until`"
        } else if self.resolved.rounds.is_some() || self.resolved.yields.is_some() {
            "`repeat` and `yield` come last, once each; to repeat a part, make it a flow of its own"
        } else if self.token(at) == Some(&Token::Close) {
            "there is no `(` for it to close"
        } else {
            "put `->` between steps that run in order, and `,` between parallel ones"
        }))
    }

    fn name(&mut self) -> Result<(Callee, Range<usize>), BuildError> {
        let start = self.next;
        let (end, name) = match self.token(start) {
            Some(Token::Quoted(name)) => (start + 1, name.as_str()),
            Some(Token::Word) => {
                let end = self.known_name(start).or_else(|| self.name_ends(start).next());
                let end = end.unwrap_or(start + 1);
                (end, self.source(start..end))
            }
            _ => return Err(self.missing_name()),
        };
        let span = self.span(start).start..self.span(end - 1).end;
        let callee = self.names.find(name).map_err(|error| {
            let error = error.at(span.clone());
            match self.better_help(start..end) {
                Some(help) => error.with_help(help),
                None => error,
            }
        })?;
        self.next = end;
        Ok((callee, span))
    }

    /// Where an unquoted name could end: before a keyword, or after the last word in a row.
    fn name_ends(&self, start: usize) -> impl Iterator<Item = usize> {
        let words = (start..start + MAX_NAME_WORDS).take_while(|at| self.word(*at).is_some());
        words.map(|at| at + 1).filter(|end| {
            let is_keyword = |keyword| self.is_keyword(*end, keyword);
            self.word(*end).is_none() || ["repeat", "until", "yield"].into_iter().any(is_keyword)
        })
    }

    /// The end of the longest name that starts here, so `Bond Yield Analyst` needs no quotes.
    fn known_name(&self, start: usize) -> Option<usize> {
        self.name_ends(start).filter(|end| self.names.knows(self.source(start..*end))).last()
    }

    /// For an unknown name that is a mistake of another kind.
    fn better_help(&self, words: Range<usize>) -> Option<String> {
        let name = self.source(words.clone());
        if self.names.knows(name) {
            return None;
        }
        if ["h", "human"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
            return Some("a person's step is written `user`".into());
        }
        (words.start + 1..words.end).find_map(|split| {
            let (left, right) = (self.source(words.start..split), self.source(split..words.end));
            (self.names.knows(left) && self.names.knows(right))
                .then(|| format!("put `->` or `,` between `{left}` and `{right}`"))
        })
    }

    fn missing_name(&self) -> BuildError {
        let last = self.next.checked_sub(1);
        let (message, at) = match (last.and_then(|at| self.token(at)), self.token(self.next)) {
            (None, Some(Token::Arrow)) => ("dangling arrow: no step comes before it", self.next),
            (Some(Token::Arrow), None) => ("dangling arrow: no step follows it", self.next - 1),
            (Some(Token::Arrow), Some(Token::Arrow)) => {
                let span = self.span(self.next - 1).start..self.span(self.next).end;
                return syntax_error("empty stage: there is no step between these arrows", span);
            }
            (None | Some(Token::Arrow | Token::Comma), Some(Token::Open)) => {
                let error = syntax_error("brackets do not group steps", self.span(self.next));
                return error.with_help("write parallel steps as `a -> b, c -> d`");
            }
            (None | Some(Token::Arrow), Some(Token::Comma)) => {
                ("no step comes before this comma", self.next)
            }
            (Some(Token::Comma), _) => ("no step follows this comma", self.next - 1),
            (Some(_), _) => ("the name of a step must follow this", self.next - 1),
            (None, _) => ("a flow starts with the name of a step", self.next),
        };
        syntax_error(message, self.span(at))
    }

    fn eat(&mut self, token: &Token) -> bool {
        let found = self.token(self.next) == Some(token);
        self.next += usize::from(found);
        found
    }

    fn token(&self, at: usize) -> Option<&Token> {
        self.tokens.get(at).map(|(token, _)| token)
    }

    fn word(&self, at: usize) -> Option<&'p str> {
        (self.token(at)? == &Token::Word).then(|| self.source(at..at + 1))
    }

    fn is_keyword(&self, at: usize, keyword: &str) -> bool {
        self.word(at).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    fn span(&self, at: usize) -> Range<usize> {
        self.tokens[at].1.clone()
    }

    fn source(&self, tokens: Range<usize>) -> &'p str {
        &self.text[self.span(tokens.start).start..self.span(tokens.end - 1).end]
    }
}
