//! What can be told from a type's spelling. Everything else is left to probes.

use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Lifetime, PathArguments, Type, parse_quote, parse_quote_spanned};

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
    let is_scoped = |argument: &GenericArgument| matches!(argument, GenericArgument::Lifetime(lifetime) if lifetime.ident != "static");
    argument_of(ty, "Cow").is_some()
        || path.path.segments.iter().any(|segment| {
            matches!(&segment.arguments, PathArguments::AngleBracketed(it) if it.args.iter().any(is_scoped))
        })
}

/// Whether `test` holds for the type or for any type inside it.
pub fn any(ty: &Type, test: fn(&Type) -> bool) -> bool {
    struct Search(fn(&Type) -> bool, bool);
    impl VisitMut for Search {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            self.1 |= self.0(ty);
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut search = Search(test, false);
    search.visit_type_mut(&mut ty.clone());
    search.1
}

pub fn is_opaque(ty: &Type) -> bool {
    matches!(ty, Type::ImplTrait(_))
}

/// The type with every lifetime `'static`, so that it can be named outside its function.
pub fn unscoped(ty: &Type) -> Type {
    struct Unscope;
    impl VisitMut for Unscope {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new("'static", lifetime.span());
        }

        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::FnPtr(_) | Type::TraitObject(_) => return,
                Type::Reference(reference) => {
                    reference.lifetime = Some(Lifetime::new("'static", reference.and_token.span));
                }
                _ => {}
            }
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut ty = ty.clone();
    Unscope.visit_type_mut(&mut ty);
    ty
}

/// The type with every lifetime left to the compiler, for another function's parameter.
pub fn elided(ty: &Type) -> Type {
    struct Elide;
    impl VisitMut for Elide {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
    }
    let mut ty = ty.clone();
    Elide.visit_type_mut(&mut ty);
    ty
}

/// The owned type with the same JSON: `String` for `&str`, `Value` for `impl Serialize`.
pub fn owned(ty: &Type) -> Type {
    struct Own;
    impl VisitMut for Own {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let borrowed = match &*ty {
                Type::Reference(reference) => Some(&*reference.elem),
                _ => argument_of(ty, "Cow"),
            };
            match (borrowed.map(peel), &*ty) {
                (Some(inner), _) if is_str(inner) => *ty = parse_quote!(__swarm::String),
                (Some(Type::Slice(slice)), _) => {
                    let item = &slice.elem;
                    *ty = parse_quote!(__swarm::Vec<#item>);
                }
                (Some(inner), _) => {
                    *ty = inner.clone();
                    return self.visit_type_mut(ty);
                }
                (None, Type::ImplTrait(_)) => *ty = parse_quote!(__swarm::Value),
                (None, Type::Never(never)) => {
                    *ty = parse_quote_spanned!(never.bang_token.span=> ())
                }
                (None, Type::FnPtr(_) | Type::TraitObject(_)) => return,
                (None, _) => {}
            }
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut ty = unscoped(ty);
    Own.visit_type_mut(&mut ty);
    ty
}
