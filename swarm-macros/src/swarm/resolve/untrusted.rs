//! The entries of `untrusted: […];`.

use proc_macro2::Ident;

use super::Resolver;
use crate::swarm::model::Callee;

const NOTICES: &str = "notices";

impl Resolver<'_> {
    /// An entry is a flow or the word `notices`. A flow of that name makes it both.
    pub(super) fn untrusted(&mut self, token: &Ident) {
        if token == NOTICES {
            self.swarm.untrusted_notices = true;
            if !matches!(self.names.get(NOTICES), Some(Callee::Flow(_))) {
                return;
            }
        }
        match self.find(token, "`untrusted` lists", &[NOTICES]) {
            Some(Callee::Flow(index)) => self.swarm.flows[index].untrusted = true,
            Some(_) => self.errors.add(
                token,
                format!("`untrusted` lists flows and `notices`, and `{token}` is neither"),
                "mark the tool that brings the text in, with `#[tool(untrusted)]`",
            ),
            None => {}
        }
    }
}
