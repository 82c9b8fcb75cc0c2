//! `#[tool]` and `#[agent]`.
//!
//! Each keeps the function and adds a braced struct of the same name. That lives in the type
//! namespace alone, so one `use` imports both.

mod bounds;
mod check;
mod expand;
mod function;
mod options;
mod parameter;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, FnArg, GenericParam, ReturnType, Type, Visibility};

use self::function::Function;
use self::options::Options;
use self::parameter::{Input, Parameter, Role};
use crate::docs::Description;
use crate::errors::Errors;
use crate::{source, types};

pub const HANDOFF_PREFIX: &str = "transfer_to_";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tool,
    Agent,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Agent => "agent",
        }
    }

    fn with_article(self) -> &'static str {
        match self {
            Self::Tool => "a tool",
            Self::Agent => "an agent",
        }
    }
}

/// A tool or an agent, mended where it had mistakes.
struct Item {
    kind: Kind,
    ident: Ident,
    visibility: Visibility,
    description: Description,
    options: Options,
    parameters: Vec<Parameter>,
    returns: Option<Type>,
    is_async: bool,
    /// False if a call of the function would not compile.
    callable: bool,
    /// False if a swarm should not judge its routes or its types.
    sound: bool,
}

impl Item {
    /// What models call it.
    fn name(&self) -> String {
        self.options.name.as_ref().map_or_else(|| source::name(&self.ident), |name| name.value())
    }

    fn inputs(&self) -> impl DoubleEndedIterator<Item = (&Parameter, &Input)> {
        self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Input(input) => Some((parameter, &**input)),
            _ => None,
        })
    }

    fn dependencies(&self) -> impl DoubleEndedIterator<Item = &Type> {
        self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Dependency(ty) => Some(ty),
            _ => None,
        })
    }

    fn context(&self) -> Option<&Type> {
        self.parameters.iter().find_map(|parameter| match &parameter.role {
            Role::Context { ty, .. } => Some(ty),
            _ => None,
        })
    }

    /// The parameter `ctx`, if it is `&mut`.
    fn writer(&self) -> Option<&Parameter> {
        self.parameters.iter().find(|it| matches!(it.role, Role::Context { mutable: true, .. }))
    }
}

pub fn expand(kind: Kind, options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(kind, options, &mut errors);
    let Ok(mut function) = syn::parse2::<Function>(tokens.clone()) else {
        return unparsed(kind, options, tokens, errors);
    };
    let is_ours = |it: &mut Attribute| it.path().is_ident("tool") || it.path().is_ident("agent");
    for second in function.attributes.extract_if(.., is_ours) {
        let problem = format!("`{}` is {} already", function.signature.ident, kind.with_article());
        let help = "keep one attribute; to use an agent as a tool, call it through a one-step flow";
        errors.add(second, problem, help);
    }
    let mut item = read(kind, options, &mut function, &mut errors);
    if let Some(receiver) = function.signature.receiver() {
        let problem = format!("{} cannot take `self`", kind.with_article());
        let help = "make it a free function, and take that value as a dependency, as in `db: &Db`";
        errors.add(receiver, problem, help);
        // Nothing but the method may stand in an `impl`.
        return quote!(#function #errors);
    }
    check::item(&mut item, &mut function, &mut errors);
    let generated = expand::item(&item);
    // An external tool has no function to keep.
    let function = function.has_body().then_some(function);
    quote!(#function #generated #errors)
}

/// Takes our attributes off the function's parameters as it reads them.
fn read(kind: Kind, options: Options, function: &mut Function, errors: &mut Errors) -> Item {
    let signature = &mut function.signature;
    let mut parameters = Vec::new();
    for argument in &mut signature.inputs {
        if let FnArg::Typed(argument) = argument {
            parameters.push(Parameter::read(argument, errors));
        }
    }
    let mut returns = match &signature.output {
        ReturnType::Default => None,
        ReturnType::Type(_, ty) => Some((**ty).clone()),
    };
    let generic =
        signature.generics.params.iter().find(|it| !matches!(it, GenericParam::Lifetime(_)));
    let opaque = parameters.iter().map(|it| &it.ty).find(|ty| types::any(ty, types::is_opaque));
    let generic = generic.map(ToTokens::to_token_stream).or(opaque.map(ToTokens::to_token_stream));
    if let Some(generic) = &generic {
        let problem =
            format!("{} cannot be generic, because it has one schema", kind.with_article());
        errors.add(generic, problem, "name a concrete type");
        parameters.iter_mut().for_each(Parameter::forget_type);
        returns = None;
    }
    let callable = generic.is_none() && parameters.iter().all(|parameter| parameter.callable);
    Item {
        kind,
        ident: signature.ident.clone(),
        visibility: function.visibility.clone(),
        description: Description::of(&function.attributes),
        sound: callable && options.complete,
        options,
        parameters,
        returns,
        is_async: signature.asyncness.is_some(),
        callable,
    }
}

/// The expansion of something that is not a function, or whose signature cannot be parsed.
fn unparsed(kind: Kind, options: Options, tokens: TokenStream, mut errors: Errors) -> TokenStream {
    let Some(ident) = function::name(tokens.clone()) else {
        let attribute = Ident::new(kind.word(), proc_macro2::Span::call_site());
        let problem = format!("`#[{attribute}]` goes on a function");
        errors.add(attribute, problem, "a struct or an enum takes `#[data]`");
        return quote!(#tokens #errors);
    };
    let stand_in = expand::item(&Item {
        kind,
        ident,
        visibility: syn::parse_quote!(pub),
        description: Description::of(&[]),
        options: Options::none(options.krate),
        parameters: Vec::new(),
        returns: None,
        is_async: false,
        callable: false,
        sound: false,
    });
    // The compiler has reported the syntax error already, and better.
    let function = function::hollow(tokens);
    quote!(#[allow(unused_variables)] #function #stand_in #errors)
}
