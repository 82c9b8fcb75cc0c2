//! `flow name = a -> each b, c -> d(a) repeat 3 until EXPR yield d`.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, Result, Token};

use super::step::output_name;
use super::{Parser, condition, is_word, name, starts_statement, tokens_since};
use crate::errors::error;
use crate::spelling::expression_text;
use crate::swarm::syntax::{Flow, Statement};

impl Parser<'_> {
    pub(super) fn flow(
        &mut self,
        input: ParseStream<'_>,
        attributes: Vec<Attribute>,
    ) -> Result<()> {
        self.errors.keyword(input, "a statement of `swarm!`", &["flow"])?;
        let (start, name) = (input.cursor(), name(input)?);
        let (source, steps, repeat, until, yields) = Default::default();
        let mut flow = Flow { attributes, name, source, steps, repeat, until, yields };
        // Even a broken flow is declared, so that edges to it raise nothing more.
        let result = self.flow_body(input, &mut flow);
        if result.is_err() {
            (flow.steps, flow.repeat, flow.until, flow.yields) = (Vec::new(), None, None, None);
        }
        flow.source = expression_text(&tokens_since(start, input));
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
            flow.steps.extend(self.step(input, stage)?);
            if input.parse::<Option<Token![->]>>()?.is_some() {
                stage += 1;
            } else if let Some(arrow) = input.parse::<Option<Token![=>]>>()? {
                return Err(error(arrow, "`=>` has no meaning in a flow", "write `->`"));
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
                _ => flow.yields.replace(output_name(input)?).is_some(),
            };
            if repeated {
                self.errors.add(token, format!("this flow has `{key}` twice"), "keep one of them");
            }
        }
        Ok(())
    }
}

fn rounds(input: ParseStream<'_>, keyword: &Ident) -> Result<Expr> {
    if input.is_empty() || input.peek(Token![;]) || is_word(input, "until") {
        return Err(error(keyword, "`repeat` needs a number of rounds", "write `repeat 3`"));
    }
    input.parse()
}
