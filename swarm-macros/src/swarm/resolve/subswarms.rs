//! The entries of `swarms:`, and the names that refer to them and to their flows.

use proc_macro2::Ident;
use syn::{Path, parse_quote};

use super::Resolver;
use crate::errors::closest;
use crate::source::name;
use crate::spelling::type_text;
use crate::swarm::model::{Callee, IncludedFlow, Subswarm};
use crate::swarm::syntax::{ending_in, short_name, swarm_in};

impl Resolver<'_> {
    pub(super) fn declare_subswarm(&mut self, path: &Path) {
        let (short, own) = (name(short_name(path)), &self.swarm.header.name);
        let earlier =
            self.subswarm_named(&short).map(|it| type_text(&self.swarm.subswarms[it].path));
        let rename = "import one of them under another name, with `use … as …`";
        let (problem, help) = match earlier {
            Some(earlier) if earlier == type_text(path) => {
                (format!("`{short}` is in `swarms:` twice"), "remove one of them")
            }
            Some(earlier) => {
                (format!("`{earlier}` is already known as `{short}` in this swarm"), rename)
            }
            None if self.names.contains_key(&short) => {
                (format!("`{short}` is already the name of an agent or a flow"), rename)
            }
            None if path.is_ident(own) || type_text(path) == format!("self::{own}") => {
                self.unknown.push(short.clone());
                (format!("`{short}` cannot be a part of itself"), "remove it from `swarms:`")
            }
            None => {
                let path = path.clone();
                return self.swarm.subswarms.push(Subswarm { path, requires: None, entered: None });
            }
        };
        self.swarm.sound = false;
        self.errors.add(path, problem, help);
    }

    pub(super) fn subswarm_named(&self, short: &str) -> Option<usize> {
        self.swarm.subswarms.iter().position(|it| name(short_name(&it.path)) == short)
    }

    /// Looks a subswarm up, and notes the name for editors to follow.
    pub(super) fn subswarm(&mut self, token: &Ident) -> Option<usize> {
        let position = self.subswarm_named(&name(token))?;
        self.swarm.mentions.push(ending_in(&self.swarm.subswarms[position].path, token));
        Some(position)
    }

    /// The agent's index that stands for the start of the subswarm of this name, if there is one.
    pub(super) fn entrance(&mut self, token: &Ident) -> Option<usize> {
        let position = self.subswarm(token)?;
        self.swarm.subswarms[position].entered.get_or_insert_with(|| token.clone());
        Some(self.swarm.members.len() + position)
    }

    /// Looks up whom a conversation can be sent to: an agent, or a subswarm.
    pub(super) fn receiver(&mut self, token: &Ident, role: &str, words: &[&str]) -> Option<usize> {
        self.entrance(token).or_else(|| self.agent(token, role, words))
    }

    /// Looks up a path that names a swarm or something in one. After a mistake it gives `user`,
    /// since that step causes no further errors.
    pub(super) fn included(&mut self, path: &Path) -> Option<Callee> {
        let segments: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
        // `Billing`, or the whole of `billing::Billing`.
        let names_entry = |count: usize| {
            let position = self.subswarm_named(&name(segments[count - 1]))?;
            let listed = self.swarm.subswarms[position].path.segments.iter().map(|it| &it.ident);
            (count == 1 || listed.eq(segments[..count].iter().copied()))
                .then_some((position, count))
        };
        let (problem, help) = match (1..=segments.len()).find_map(names_entry) {
            Some((position, count)) if count + 1 == segments.len() => {
                return Some(self.included_flow(position, segments[count - 1], path));
            }
            Some((_, count)) if count == segments.len() => (
                format!("`{}` is a swarm, which cannot be a step", short_name(path)),
                format!("name one of its flows, as in `{}::its_flow`", short_name(path)),
            ),
            Some((_, count)) => (
                format!(
                    "only the flows that `{}` itself declares can be named here",
                    segments[count - 1]
                ),
                format!("give `{}` a flow that runs this one", segments[count - 1]),
            ),
            None => {
                let swarm = name(swarm_in(path)?);
                let known: Vec<_> = self.subswarm_names().collect();
                let help = match closest(&swarm, known.iter().map(String::as_str)) {
                    Some(guess) => format!("did you mean `{guess}::{}`?", short_name(path)),
                    None => format!("add `swarms: [{swarm}];`"),
                };
                self.swarm.sound = false;
                if !self.all_names || self.unknown.contains(&swarm) {
                    return Some(Callee::User);
                }
                self.unknown.push(swarm.clone());
                (format!("`{swarm}` is not in the `swarms:` of this swarm"), help)
            }
        };
        self.swarm.sound = false;
        self.errors.add(path, problem, help);
        Some(Callee::User)
    }

    pub(super) fn subswarm_names(&self) -> impl Iterator<Item = String> {
        self.swarm.subswarms.iter().map(|it| name(short_name(&it.path)))
    }

    fn included_flow(&mut self, subswarm: usize, token: &Ident, path: &Path) -> Callee {
        let (owner, flow) =
            (ending_in(&self.swarm.subswarms[subswarm].path, token), short_name(path));
        self.swarm.flow_mentions.push(parse_quote!(#owner::#flow));
        let flows = &mut self.swarm.included_flows;
        let is_it = |it: &IncludedFlow| it.subswarm == subswarm && short_name(&it.path) == flow;
        Callee::Included(flows.iter().position(is_it).unwrap_or_else(|| {
            flows.push(IncludedFlow { subswarm, path: path.clone() });
            flows.len() - 1
        }))
    }
}
