//! The constant `Graph`, the code that it refers to, and the tokens on which its mistakes are raised.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

use super::alias;
use super::subswarms::{agent_index, flow_index};
use crate::docs::Description;
use crate::item::HANDOFF_PREFIX;
use crate::source::{mention, name};
use crate::spelling::expression_text;
use crate::support::{Extent, list, local, option, predicate, probe, text};
use crate::swarm::model::{Handoff, Member, Named, Swarm, Target, Then};

/// Writes out the graph, and collects the code that the graph refers to by index.
pub struct Emitter<'a> {
    pub swarm: &'a Swarm,
    pub guards: Vec<TokenStream>,
    pub templates: Vec<TokenStream>,
    /// The `requires` of each subswarm, as an `Option<Guard>`.
    pub entry_guards: Vec<TokenStream>,
    /// For each flow, the list of its expressions.
    pub expressions: Vec<Vec<TokenStream>>,
    /// One constant for each location, so that independent findings are raised together.
    pub checks: TokenStream,
}

impl<'a> Emitter<'a> {
    pub fn new(swarm: &'a Swarm) -> Self {
        let (guards, templates, entry_guards, expressions, checks) = Default::default();
        Self { swarm, guards, templates, entry_guards, expressions, checks }
    }

    /// Raises the validator's findings about `location` on `tokens`. Each location that a finding
    /// can have needs this, or the mistake would compile.
    pub(super) fn location(&mut self, tokens: &impl ToTokens, location: TokenStream) {
        let raise =
            Extent::of(tokens).call("raise", quote!(__SWARM_REPORT, __swarm::Location::#location));
        self.checks.extend(quote!(const _: () = #raise;));
    }

    pub fn graph(&mut self) -> TokenStream {
        let swarm = self.swarm;
        let header = &swarm.header;
        self.location(&header.name, quote!(Swarm));
        match &header.context {
            Some(context) => self.location(&context.ty, quote!(Context)),
            None => self.location(&header.name, quote!(Context)),
        }
        let (name, description) =
            (text(name(&header.name)), text(Description::of(&header.attributes)));
        let members =
            list(swarm.members.iter().enumerate().map(|(index, it)| self.member(index, it)));
        let flows = list(swarm.flows.iter().enumerate().map(|(index, it)| self.flow(index, it)));
        let step_tools =
            list((0..swarm.step_tools.len()).map(|index| probe(&alias::tool(index), "TOOL")));
        let mut setting = |agent: &Option<Named<usize>>, location: TokenStream| {
            option(agent.as_ref().map(|it| agent_index(swarm, self.named(it, location))))
        };
        let (start, escalate) =
            (setting(&swarm.start, quote!(Start)), setting(&swarm.escalate, quote!(Escalate)));
        for (position, subswarm) in swarm.subswarms.iter().enumerate() {
            self.location(&subswarm.path, quote!(Subswarm(#position)));
            let requires = self.guard(subswarm.requires.as_ref(), quote!());
            self.entry_guards.push(requires);
        }
        let default_then = swarm
            .default_then
            .as_ref()
            .map_or(Then::Word("User"), |it| self.named(it, quote!(DefaultThen)));
        let default_then = then(swarm, default_then);
        let untrusted_notices = swarm.untrusted_notices;
        quote! {
            __swarm::graph::Graph {
                name: #name,
                description: #description,
                members: #members,
                flows: #flows,
                step_tools: #step_tools,
                start: #start,
                escalate: #escalate,
                default_then: #default_then,
                swarms: __swarm::Cow::Borrowed(&[]),
                untrusted_notices: #untrusted_notices,
            }
        }
    }

    fn named<T: Copy>(&mut self, named: &Named<T>, location: TokenStream) -> T {
        self.location(&named.token, location);
        named.value
    }

    fn member(&mut self, index: usize, member: &Member) -> TokenStream {
        self.location(&member.path, quote!(Member(#index)));
        let agent = probe(&alias::agent(index), "AGENT");
        let handoffs = list(member.handoffs.iter().enumerate().map(|(position, handoff)| {
            self.location(&handoff.tokens, quote!(Handoff(#index, #position)));
            self.handoff(handoff)
        }));
        let redirects = list(member.redirects.iter().enumerate().map(|(position, redirect)| {
            self.location(&redirect.tokens, quote!(Redirect(#index, #position)));
            let to = agent_index(self.swarm, redirect.to);
            let guard = self.guard(redirect.guard.as_ref(), quote!());
            quote!(__swarm::graph::Redirect { to: #to, guard: #guard })
        }));
        let then =
            member.then.as_ref().map(|it| then(self.swarm, self.named(it, quote!(Then(#index)))));
        let then = option(then);
        if let Some(requires) = &member.requires {
            self.location(requires, quote!(Requires(#index)));
        }
        let requires = self.guard(member.requires.as_ref(), quote!());
        quote! {
            __swarm::graph::Member {
                agent: #agent,
                handoffs: #handoffs,
                redirects: #redirects,
                then: #then,
                requires: #requires,
            }
        }
    }

    fn handoff(&mut self, handoff: &Handoff) -> TokenStream {
        let to_flow = |index: TokenStream, carry| {
            let carry = Ident::new(carry, Span::call_site());
            quote!(Flow(#index, __swarm::graph::Carry::#carry))
        };
        let (to, tool_name) = match handoff.to {
            Target::Agent(agent) => {
                let index = agent_index(self.swarm, agent);
                let subswarm = self.swarm.subswarm_at(agent).map(|_| self.swarm.agent_name(agent));
                (quote!(Agent(#index)), subswarm.map(|it| format!("{HANDOFF_PREFIX}{}", name(it))))
            }
            Target::Flow(index, carry) => (to_flow(quote!(#index), carry), None),
            Target::Included(index, carry) => {
                let (subswarm, flow) = self.swarm.included_name(index);
                (to_flow(flow_index(self.swarm, index), carry), Some(format!("{subswarm}_{flow}")))
            }
        };
        let tool_name = option(tool_name.map(text));
        let when = option(handoff.when.as_ref().map(|when| {
            let template = option(when.format.as_ref().map(|format| {
                let (scope, context) = (local("scope"), self.bind_context());
                self.templates.push(quote!(|#scope| { #context __swarm::format!(#format) }));
                self.templates.len() - 1
            }));
            let text = text(&when.text);
            quote!(__swarm::graph::When { text: #text, template: #template })
        }));
        let guard = self.guard(handoff.guard.as_ref(), quote!());
        let (concurrent, for_user) = (handoff.concurrent, handoff.for_user);
        quote! {
            __swarm::graph::Handoff {
                to: __swarm::graph::Target::#to,
                when: #when,
                guard: #guard,
                concurrent: #concurrent,
                for_user: #for_user,
                tool_name: #tool_name,
            }
        }
    }

    /// Binds the header's own identifier, so that the compiler explains a wrong field by itself.
    fn bind_context(&self) -> TokenStream {
        let (scope, ty) = (local("scope"), alias::context());
        let name = self.swarm.header.context.iter().map(|context| &context.name);
        quote!(#(let #name = #scope.context::<#ty>();)*)
    }

    /// Binds the context, and the dependencies that `expression` mentions.
    pub(super) fn bind_header(&self, expression: &Expr) -> TokenStream {
        let (scope, context) = (local("scope"), self.bind_context());
        let dependencies = self.swarm.header.dependencies().enumerate();
        let read = dependencies.filter(|(_, it)| mention(expression, &name(&it.name)).is_some());
        let (types, names): (Vec<_>, Vec<_>) =
            read.map(|(position, it)| (alias::dependency(position), &it.name)).unzip();
        quote!(#context #(let #names = #scope.dependency::<#types>();)*)
    }

    /// An `Option<Guard>`. `bindings` are the statements that bind whatever else it reads.
    pub(super) fn guard(&mut self, condition: Option<&Expr>, bindings: TokenStream) -> TokenStream {
        option(condition.map(|condition| {
            let (id, source) = (self.guards.len(), text(expression_text(condition)));
            let header = self.bind_header(condition);
            self.guards.push(predicate(condition, quote!(#header #bindings)));
            quote!(__swarm::graph::Guard { id: #id, source: #source })
        }))
    }
}

fn then(swarm: &Swarm, then: Then) -> TokenStream {
    match then {
        Then::Agent(agent) => {
            let index = agent_index(swarm, agent);
            quote!(__swarm::graph::Then::Agent(#index))
        }
        Then::Word(variant) => {
            let variant = Ident::new(variant, Span::call_site());
            quote!(__swarm::graph::Then::#variant)
        }
    }
}
