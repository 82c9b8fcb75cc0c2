//! A function's parameters: who supplies each, and the code that fetches it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Pat, PatType, Type, TypeReference};

use super::bounds::Bounds;
use crate::data::closed::is_closed;
use crate::docs::Description;
use crate::errors::Errors;
use crate::foreign;
use crate::source::{self, mention};
use crate::spelling::type_text;
use crate::support::{local, probe, text};
use crate::types::{self, peel};

pub struct Parameter {
    pub ident: Ident,
    /// The type as it is declared.
    pub ty: Type,
    pub role: Role,
    /// False if what its role supplies is not what the function declares.
    pub callable: bool,
}

pub enum Role {
    Context {
        ty: Type,
        mutable: bool,
    },
    Dependency(Type),
    Input(Box<Input>),
    /// Its type has been rejected.
    Unknown {
        from_model: bool,
    },
}

/// A parameter that the model supplies.
pub struct Input {
    pub name: String,
    pub description: Description,
    pub owned: Type,
    /// The type to ask for its schema.
    pub described: Type,
    pub bounds: Bounds,
    /// If it is flattened, the names of the other parameters that the model supplies.
    pub others: Option<Vec<String>>,
}

impl Parameter {
    pub fn read(argument: &mut PatType, errors: &mut Errors) -> Self {
        let (ours, others) = argument.attrs.drain(..).partition::<Vec<_>, _>(|attribute| {
            attribute.path().is_ident("doc") || attribute.path().is_ident("param")
        });
        argument.attrs = others;
        let before = errors.count();
        if let Some(cfg) = argument.attrs.iter().find(|attribute| attribute.path().is_ident("cfg"))
        {
            let help = "write two versions of the function, each with its own `#[cfg]`";
            errors.add(cfg, "a parameter of a tool or an agent cannot have `#[cfg]`", help);
        }
        let ident = match &*argument.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => Ident::new("unnamed", Span::mixed_site()),
        };
        let name = bare_name(&ident);
        let ty = (*argument.ty).clone();
        let role = match peel(&ty) {
            _ if name == "ctx" => context(&ty, errors),
            Type::Reference(reference) if !types::is_borrowed_data(&ty) => {
                dependency(&ident, reference, errors)
            }
            _ if is_supplied_by_model(argument, errors) => Role::Input(Box::new(Input {
                name,
                description: Description::of(&ours),
                owned: types::owned(&ty),
                described: foreign::described(&types::owned(&ty)),
                bounds: Bounds::default(),
                others: None,
            })),
            _ => Role::Unknown { from_model: true },
        };
        let mut parameter = Self { ident, ty, role, callable: errors.count() == before };
        for attribute in ours.iter().filter(|attribute| attribute.path().is_ident("param")) {
            match &mut parameter.role {
                Role::Input(input) => input.bounds.read(attribute, &parameter.ty, errors),
                Role::Unknown { .. } => {}
                Role::Context { .. } | Role::Dependency(_) => errors.add(
                    attribute,
                    format!(
                        "`{}` does not come from the model, so `#[param]` has no effect",
                        parameter.ident
                    ),
                    "remove the attribute, or take the value by an owned type",
                ),
            }
        }
        parameter
    }

    pub fn forget_type(&mut self) {
        self.role = Role::Unknown { from_model: self.is_from_model() };
    }

    /// Where `condition` reads this parameter, with or without its leading underscore.
    pub fn mention_in(&self, condition: &impl ToTokens) -> Option<Ident> {
        mention(condition, &source::name(&self.ident))
            .or_else(|| mention(condition, &bare_name(&self.ident)))
    }

    /// Whether it is called `ctx`, even if its type has been rejected.
    pub fn is_context(&self) -> bool {
        bare_name(&self.ident) == "ctx"
    }

    pub fn is_from_model(&self) -> bool {
        matches!(self.role, Role::Input(_) | Role::Unknown { from_model: true })
    }

    /// Statements that bind `variable` to this parameter's value, given the locals `scope` and
    /// `arguments`. Only with a `draft` is the context lent for writing.
    pub fn bind(&self, variable: &Ident, draft: Option<&TokenStream>) -> TokenStream {
        let (scope, arguments) = (local("scope"), local("arguments"));
        let value = match (&self.role, draft) {
            (Role::Context { ty, mutable: true }, Some(draft)) => {
                quote!(#scope.context_mut::<#ty>(#draft))
            }
            (Role::Context { ty, .. }, _) => quote!(#scope.context::<#ty>()),
            (Role::Dependency(ty), _) => quote!(#scope.dependency::<#ty>()),
            (Role::Unknown { .. }, _) => quote!(__swarm::rejected()),
            (Role::Input(input), _) if input.others.is_some() => {
                let (decode, others) =
                    (probe(&input.owned, "decode_rest"), input.others.iter().flatten());
                quote!(#decode(#arguments, &[#(#others),*])?)
            }
            (Role::Input(input), _) => {
                let (decode, name) = (probe(&input.owned, "decode"), &input.name);
                let value = quote!(#decode(#arguments, #name)?);
                if types::is_borrowed_data(&self.ty) {
                    return quote!(let #variable = #value; let #variable = &*#variable;);
                } else if is_optional_borrow(&self.ty) {
                    return quote!(let #variable = #value; let #variable = #variable.as_deref(););
                }
                value
            }
        };
        quote!(let #variable = #value;)
    }
}

impl Input {
    /// Its `graph::Parameter`.
    pub fn data(&self, declared: &Type) -> TokenStream {
        let (name, type_name) = (text(&self.name), text(type_text(declared)));
        let optional = probe(&self.owned, "IS_OPTION");
        let required = if self.bounds.has_default() { quote!(false) } else { quote!(!#optional) };
        let (closed, flattened) = (is_closed(&self.owned), self.others.is_some());
        quote!(__swarm::graph::Parameter { name: #name, type_name: #type_name, required: #required, closed: #closed, flattened: #flattened })
    }

    /// Its schema and decoder.
    pub fn code(&self, declared: &Type) -> TokenStream {
        let Self { name, description, owned, described, bounds, .. } = self;
        let new = probe(described, "PARAMETER");
        bounds.apply(quote!(#new(#name, #description)), declared, owned)
    }
}

/// A leading underscore speaks to the compiler, not to the model.
fn bare_name(ident: &Ident) -> String {
    source::name(ident).trim_start_matches('_').to_owned()
}

fn context(ty: &Type, errors: &mut Errors) -> Role {
    if let Type::Reference(reference) = peel(ty) {
        let mutable = reference.mutability.is_some();
        return Role::Context { ty: types::unscoped(&reference.elem), mutable };
    }
    let help =
        format!("write `&{0}` to read it, or in a tool `&mut {0}` to change it", type_text(ty));
    errors.add(ty, "`ctx` is the context, so it must be a reference", help);
    Role::Unknown { from_model: false }
}

fn dependency(ident: &Ident, reference: &TypeReference, errors: &mut Errors) -> Role {
    let target = type_text(peel(&reference.elem));
    if reference.mutability.is_some() {
        errors.add(
            reference,
            format!("`{ident}` is a dependency, which conversations share, so it cannot be `&mut`"),
            format!(
                "take `&{target}`, with a lock inside it, or call it `ctx` if it is the context"
            ),
        );
    } else if matches!(peel(&reference.elem), Type::TraitObject(_)) {
        errors.add(
            reference,
            format!("a dependency is found by its type in the swarm's header, and `{target}` cannot stand there"),
            format!("take `&Arc<{target}>`, and put `Arc<{target}>` in the header"),
        );
    } else {
        return Role::Dependency(types::unscoped(&reference.elem));
    }
    Role::Unknown { from_model: false }
}

fn is_optional_borrow(ty: &Type) -> bool {
    types::argument_of(ty, "Option").is_some_and(types::is_borrowed_data)
}

fn is_supplied_by_model(argument: &PatType, errors: &mut Errors) -> bool {
    let ty = &*argument.ty;
    // The outermost reference of `&[T]` or `Option<&[T]>` is one that generated code can lend.
    let outer =
        types::argument_of(ty, "Option").filter(|it| types::is_borrowed_data(it)).unwrap_or(ty);
    let inner = match peel(outer) {
        Type::Reference(reference) => &reference.elem,
        _ => outer,
    };
    if !matches!(&*argument.pat, Pat::Ident(_)) {
        let help = "give it one, and take the value apart in the body";
        errors.add(&argument.pat, "the model needs a name for this parameter", help);
    } else if types::any(inner, types::borrows) {
        errors.add(
            ty,
            format!("the model cannot supply `{}`, because it borrows", type_text(ty)),
            "use owned types inside it, such as `String` for `&str`",
        );
    } else {
        return true;
    }
    false
}
