//! A declaration as it is written.

use proc_macro2::{Ident, TokenStream};
use syn::{Attribute, Expr, LitStr, Path, Type, Visibility};

pub struct Declaration {
    pub header: Header,
    pub statements: Vec<Statement>,
    /// Each statement as text, for the documentation.
    pub source: Vec<String>,
    /// False if a statement could not be read.
    pub complete: bool,
}

pub struct Header {
    pub krate: TokenStream,
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub context: Option<Binding>,
    pub shared: Vec<Binding>,
    pub per_conversation: Vec<Binding>,
    /// False if it has a mistake.
    pub sound: bool,
}

impl Header {
    pub fn dependencies(&self) -> impl Iterator<Item = &Binding> {
        self.shared.iter().chain(&self.per_conversation)
    }
}

/// `name: Type`.
pub struct Binding {
    pub name: Ident,
    pub ty: Type,
}

pub enum Statement {
    /// The list is `None` if it could not be read.
    Agents(Option<Vec<Path>>),
    /// The list is `None` if it could not be read.
    Swarms(Option<Vec<Path>>),
    Start(Ident),
    Escalate(Ident),
    Peers(Vec<Ident>),
    Untrusted(Vec<Ident>),
    DefaultThen(Ident),
    Handoff {
        from: Ident,
        to: Path,
        clauses: Box<Clauses>,
    },
    Redirect {
        from: Ident,
        to: Ident,
        guard: Option<Expr>,
    },
    Then {
        from: Ident,
        next: Ident,
    },
    Requires {
        agent: Ident,
        guard: Expr,
    },
    Flow(Box<Flow>),
}

#[derive(Default)]
pub struct Clauses {
    pub when: Option<LitStr>,
    pub guard: Option<Expr>,
    /// The variant of `Carry`, and the word that chose it.
    pub carry: Option<(&'static str, Ident)>,
    pub concurrent: Option<Ident>,
    /// The `user` of `for user`.
    pub for_user: Option<Ident>,
}

impl Clauses {
    /// The first clause that only an edge to a flow can have: its name, and the word to point at.
    pub fn for_flow(&self) -> Option<(&'static str, &Ident)> {
        let carry = self.carry.as_ref().map(|(_, word)| ("with", word));
        let concurrent = self.concurrent.as_ref().map(|word| ("concurrent", word));
        carry.or(concurrent).or(self.for_user.as_ref().map(|word| ("for user", word)))
    }
}

pub struct Flow {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    /// The flow as text, for the documentation.
    pub source: String,
    /// Empty if they could not be read.
    pub steps: Vec<Step>,
    pub repeat: Option<Expr>,
    pub until: Option<Expr>,
    pub yields: Option<Ident>,
}

/// Each arm of a `match` and each side of an `or` is a step, as in `swarm_core::graph::Flow`.
pub struct Step {
    pub path: Path,
    pub stage: usize,
    pub prefix: Prefix,
    pub inputs: Option<Vec<Input>>,
    pub branch: Branch,
}

/// The `each` and the `try` before a step.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    pub each: bool,
    pub tries: Try,
}

impl Prefix {
    /// What the step gives if one run of it gives `one`, as a type or as a value. `tried` makes a
    /// `Result` of something, and `listed` a `Vec`.
    pub fn wrap<T>(self, one: T, tried: fn(T) -> T, listed: fn(T) -> T) -> T {
        let run = if self.tries == Try::Run { tried(one) } else { one };
        let all = if self.each { listed(run) } else { run };
        if self.tries == Try::List { tried(all) } else { all }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Try {
    #[default]
    Never,
    Run,
    List,
}

/// `plan` or `plan.questions`.
pub struct Input {
    pub name: Ident,
    /// With its leading dot. Empty for a whole output.
    pub field: TokenStream,
}

/// An arm has its pattern as text.
pub enum Branch {
    Always,
    Match(Box<Match>, String),
    Arm(String),
    Fallback,
}

pub struct Match {
    /// What it looks at, as text.
    pub subject: String,
    /// The whole `match`, with the number of each arm in place of its step.
    pub choice: Expr,
}

/// The name by which statements know an item: the end of its path.
pub fn short_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a parsed path has a segment").ident
}

/// `path` with `token` as its last segment, which gives that name the token's span.
pub fn ending_in(path: &Path, token: &Ident) -> Path {
    let mut path = path.clone();
    path.segments.last_mut().expect("a parsed path has a segment").ident = token.clone();
    path
}

/// The old name in `#[alias = "old"]`.
pub fn alias(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("alias"))?;
    let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(name), .. }) = &pair.value else { return None };
    Some(name.value()).filter(|name| !name.trim().is_empty())
}

/// The swarm in a path such as `Billing::audit`, going by its capital. No tool has a type in its path.
pub fn swarm_in(path: &Path) -> Option<&Ident> {
    let owner = &path.segments.iter().nth_back(1)?.ident;
    owner.to_string().starts_with(char::is_uppercase).then_some(owner)
}
