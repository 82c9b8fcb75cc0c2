//! Declaring agents and flows, and looking their names up.

use proc_macro2::Ident;
use syn::Path;

use super::{Resolver, THEN_WORDS};
use crate::errors::{closest, one_of};
use crate::source::name;
use crate::spelling::type_text;
use crate::swarm::model::{Callee, Flow, Member};
use crate::swarm::syntax::{self, Statement, ending_in, short_name};

impl Resolver<'_> {
    pub(super) fn declare_all(&mut self, statements: &[Statement], complete: bool) {
        let mut listed = false;
        for statement in statements {
            let Statement::Agents(paths) = statement else { continue };
            listed = true;
            self.all_names &= paths.is_some();
            paths.iter().flatten().for_each(|path| self.declare_agent(path));
        }
        self.all_names &= listed || complete;
        for statement in statements {
            if let Statement::Flow(flow) = statement {
                self.declare_flow(flow);
            }
        }
        for statement in statements {
            let Statement::Swarms(paths) = statement else { continue };
            self.all_names &= paths.is_some();
            paths.iter().flatten().for_each(|path| self.declare_subswarm(path));
        }
        self.swarm.sound &= self.all_names;
    }

    fn declare_agent(&mut self, path: &Path) {
        let short = name(short_name(path));
        if let Some(Callee::Agent(earlier)) = self.names.get(&short) {
            let earlier = type_text(&self.swarm.members[*earlier].path);
            if earlier == type_text(path) {
                let problem = format!("`{short}` is in `agents:` twice");
                return self.errors.add(path, problem, "remove one of them");
            }
            self.swarm.sound = false;
            let problem = format!("`{earlier}` is already known as `{short}` in this swarm");
            let help = "import one of them under another name, and give it that `name`";
            return self.errors.add(path, problem, help);
        }
        if is_then_word(&short) || short == "each" || short == "default" {
            self.swarm.sound = false;
            let problem = format!("an agent cannot be called `{short}`, which is a reserved word");
            self.errors.add(path, problem, "rename it");
        }
        self.names.insert(short, Callee::Agent(self.swarm.members.len()));

        self.swarm.members.push(Member {
            path: path.clone(),
            handoffs: Vec::new(),
            redirects: Vec::new(),
            then: None,
            requires: None,
        });
    }

    fn declare_flow(&mut self, flow: &syntax::Flow) {
        let (ident, short) = (&flow.name, name(&flow.name));
        let problem = match self.names.get(&short) {
            Some(Callee::Agent(_)) => format!("`{short}` is already the name of an agent"),
            Some(_) => format!("the flow `{short}` is declared twice"),
            None if short == "new" || short == "graph" => {
                self.unknown.push(short.clone());
                format!(
                    "`{}::{short}` is taken, so a flow cannot be called `{short}`",
                    self.swarm.header.name
                )
            }
            None => {
                self.names.insert(short, Callee::Flow(self.swarm.flows.len()));
                return self.swarm.flows.push(Flow {
                    attributes: flow.attributes.clone(),
                    name: ident.clone(),
                    source: flow.source.clone(),
                    steps: Vec::new(),
                    repeat: None,
                    until: None,
                    yields: None,
                    untrusted: false,
                    sound: true,
                });
            }
        };
        self.swarm.all_routes = false;
        self.errors.add(ident, problem, "rename this flow");
    }

    /// Looks up an agent or a flow. `role` says what the statement does with it, and `words` are
    /// what else could stand there.
    pub(super) fn find(&mut self, token: &Ident, role: &str, words: &[&str]) -> Option<Callee> {
        let short = name(token);
        if let Some(callee) = self.names.get(&short).copied() {
            self.mention(callee, token);
            return Some(callee);
        }
        self.swarm.all_routes = false;
        if self.subswarm(token).is_some() {
            let problem = format!("{role} `{short}`, a swarm whose own declaration has its rules");
            let help = format!("write `a -> {short};`, and its `end` returns to `a`");
            self.errors.add(token, problem, help);
            return None;
        }
        if !self.all_names || self.unknown.contains(&short) {
            return None;
        }
        let help = self.help_for_unknown(&short, words);
        self.errors.add(token, format!("{role} `{short}`, which is not in this swarm"), help);
        // With no agents at all, the missing list is the one mistake.
        self.all_names = !self.swarm.members.is_empty();
        self.unknown.push(short);
        None
    }

    fn help_for_unknown(&self, short: &str, words: &[&str]) -> String {
        if is_then_word(short) {
            return format!("`{short}` can follow only `then`, as in `a then {short};`");
        }
        let agents = self.swarm.members.iter().map(|member| short_name(&member.path));
        let flows = self.swarm.flows.iter().map(|flow| &flow.name);
        let known: Vec<_> = agents.chain(flows).map(name).chain(self.subswarm_names()).collect();
        match closest(short, known.iter().map(String::as_str).chain(words.iter().copied())) {
            Some(guess) => format!("did you mean `{guess}`?"),
            None if short.starts_with(char::is_uppercase) => format!("add `{short}` to `swarms:`"),
            None if words.is_empty() => format!("add `{short}` to `agents:`"),
            None => {
                format!("add `{short}` to `agents:`, or write {}", one_of(words.iter().copied()))
            }
        }
    }

    pub(super) fn agent(&mut self, token: &Ident, role: &str, words: &[&str]) -> Option<usize> {
        if let Callee::Agent(index) = self.find(token, role, words)? {
            return Some(index);
        }
        self.swarm.all_routes = false;
        let help = format!(
            "an agent calls it with `a -> {token};`, and code runs it as `{}::{token}`",
            self.swarm.header.name
        );
        self.errors.add(token, format!("{role} `{token}`, which is a flow, not an agent"), help);
        None
    }

    /// Records this use of a name, so that editors can follow and rename it.
    pub(super) fn mention(&mut self, callee: Callee, token: &Ident) {
        let path = match callee {
            Callee::Agent(index) => &self.swarm.members[index].path,
            Callee::Tool(index) => &self.swarm.step_tools[index],
            Callee::Flow(_) | Callee::Included(_) | Callee::User => return,
        };
        self.swarm.mentions.push(ending_in(path, token));
    }
}

fn is_then_word(name: &str) -> bool {
    THEN_WORDS.iter().any(|(word, _)| *word == name)
}
