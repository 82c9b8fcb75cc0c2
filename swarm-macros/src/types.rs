//! What can be told from a type's spelling. Everything else is left to probes.

use syn::{
    GenericArgument, Lifetime, PathArguments, Type, TypeSlice, parse_quote, parse_quote_spanned,
};

use crate::walk::{self, Node};

/// The type inside any parentheses and `macro_rules!` groups.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

/// The last name in a path type, and its type arguments.
pub fn split(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = peel(ty) else { return None };
    let segment = path.path.segments.last()?;
    let mut arguments = Vec::new();
    if let PathArguments::AngleBracketed(brackets) = &segment.arguments {
        for argument in &brackets.args {
            if let GenericArgument::Type(ty) = argument {
                arguments.push(ty);
            }
        }
    }
    Some((segment.ident.to_string(), arguments))
}

/// The first argument of `name<..>`.
pub fn argument_of<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    split(ty).filter(|(found, _)| found == name)?.1.first().copied()
}

pub fn is_str(ty: &Type) -> bool {
    split(ty).is_some_and(|(name, _)| name == "str")
}

/// Whether it is `&str` or `&[T]`.
pub fn is_borrowed_data(ty: &Type) -> bool {
    matches!(peel(ty), Type::Reference(reference) if reference.mutability.is_none()
        && (is_str(&reference.elem) || matches!(peel(&reference.elem), Type::Slice(_))))
}

/// The types that must be data for this one to be, innermost first and itself last.
pub fn constituents(ty: &Type) -> Vec<&Type> {
    const CONTAINERS: [&str; 11] = [
        "Arc", "BTreeMap", "BTreeSet", "Box", "Cow", "HashMap", "HashSet", "Option", "Rc", "Vec",
        "VecDeque",
    ];
    let parts = match peel(ty) {
        Type::Reference(reference) => return constituents(&reference.elem),
        Type::Slice(slice) => return constituents(&slice.elem),
        Type::Array(array) => vec![&*array.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        _ => match split(ty) {
            Some((name, arguments)) if CONTAINERS.contains(&name.as_str()) => arguments,
            _ => Vec::new(),
        },
    };
    parts.into_iter().flat_map(constituents).chain([ty]).collect()
}

/// The innermost constituents, but for text and primitives.
pub fn leaves(ty: &Type) -> impl Iterator<Item = &Type> {
    let is_leaf = |part: &&Type| constituents(part).len() == 1;
    let is_plain =
        |part: &Type| is_primitive(part) || split(part).is_some_and(|(name, _)| name == "String");
    constituents(ty).into_iter().filter(is_leaf).filter(move |part| !is_plain(part))
}

pub fn is_primitive(ty: &Type) -> bool {
    split(ty).is_some_and(|(name, _)| {
        let family = name.trim_end_matches(|last: char| last.is_ascii_digit());
        matches!(family, "u" | "i" | "f" | "usize" | "isize" | "bool" | "char" | "str")
    })
}

/// Whether it is a reference, or has a lifetime other than `'static`.
pub fn borrows(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return matches!(ty, Type::Reference(_)) };
    let is_scoped = |argument: &GenericArgument| match argument {
        GenericArgument::Lifetime(lifetime) => lifetime.ident != "static",
        _ => false,
    };
    argument_of(ty, "Cow").is_some()
        || path.path.segments.iter().any(|segment| match &segment.arguments {
            PathArguments::AngleBracketed(brackets) => brackets.args.iter().any(is_scoped),
            _ => false,
        })
}

/// Whether `test` holds for the type or for any type inside it.
pub fn any(ty: &Type, test: fn(&Type) -> bool) -> bool {
    let mut found = false;
    walk::ty(ty, |node| {
        found |= matches!(node, Node::Type(inner) if test(inner));
        !found
    });
    found
}

pub fn is_opaque(ty: &Type) -> bool {
    matches!(ty, Type::ImplTrait(_))
}

/// The type with every lifetime `'static`, so that it can be named outside its function.
pub fn unscoped(ty: &Type) -> Type {
    walk::ty(ty, |node| {
        match node {
            Node::Type(Type::FnPtr(_) | Type::TraitObject(_)) => return false,
            Node::Type(Type::Reference(reference)) => {
                reference.lifetime = Some(Lifetime::new("'static", reference.and_token.span));
            }
            Node::Lifetime(lifetime) => *lifetime = Lifetime::new("'static", lifetime.span()),
            _ => {}
        }
        true
    })
}

/// The type with every lifetime left to the compiler, for another function's parameter.
pub fn elided(ty: &Type) -> Type {
    walk::ty(ty, |node| {
        if let Node::Lifetime(lifetime) = node {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
        true
    })
}

/// The owned type with the same JSON: `String` for `&str`, `Value` for `impl Serialize`.
pub fn owned(ty: &Type) -> Type {
    walk::ty(&unscoped(ty), |node| {
        let Node::Type(ty) = node else { return true };
        while let Some(outermost_owned) = owner(ty) {
            *ty = outermost_owned;
        }
        !matches!(ty, Type::FnPtr(_) | Type::TraitObject(_))
    })
}

/// What takes the place of this very type in [`owned`], if anything does.
fn owner(ty: &Type) -> Option<Type> {
    let borrowed = match ty {
        Type::ImplTrait(_) => return Some(parse_quote!(__swarm::Value)),
        Type::Never(never) => return Some(parse_quote_spanned!(never.bang_token.span=> ())),
        Type::Reference(reference) => &reference.elem,
        _ => argument_of(ty, "Cow")?,
    };
    Some(match peel(borrowed) {
        inner if is_str(inner) => parse_quote!(__swarm::String),
        Type::Slice(TypeSlice { elem, .. }) => parse_quote!(__swarm::Vec<#elem>),
        inner => inner.clone(),
    })
}
