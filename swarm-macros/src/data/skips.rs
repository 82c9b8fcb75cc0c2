//! Tells whether a value would read back without one of its fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Field, Type, parse_quote};

use super::{has, is_conditional};
use crate::source::{mention, name};
use crate::spelling::type_text;
use crate::support::{Extent, probe};
use crate::types;

/// A constant: the error about the first skipped field in these types, if they have one.
pub fn skipped_in<'t>(types: impl IntoIterator<Item = &'t Type>) -> TokenStream {
    search(&Vec::from_iter(types), &quote!(__swarm::FullDepth))
}

/// A statement that raises that error, given as `skipped`, on `tokens`.
pub fn require_whole(tokens: &impl ToTokens, skipped: TokenStream) -> TokenStream {
    let call = Extent::of(tokens).call("require_whole", skipped);
    quote!(#call;)
}

fn search(types: &[&Type], depth: &TokenStream) -> TokenStream {
    let leaves: Vec<_> = types.iter().flat_map(|ty| types::leaves(ty)).collect();
    if leaves.is_empty() {
        return quote!(__swarm::None);
    }
    let found = leaves.into_iter().map(|leaf| {
        let subject = quote!((#depth, #leaf));
        let own = probe(&subject, "SKIPPED");
        let arguments = types::split(leaf).map(|(_, arguments)| arguments).unwrap_or_default();
        if arguments.is_empty() {
            return own;
        }
        let (saves, inner) = (probe(&subject, "SAVES_ARGUMENTS"), search(&arguments, depth));
        quote!(#own, if #saves { #inner } else { __swarm::None })
    });
    quote!(__swarm::first_skipped(&[#(#found),*]))
}

pub fn implementation(input: &DeriveInput) -> TokenStream {
    let fields = saved_fields(input);
    let own = fields.iter().find_map(|(label, field)| {
        let word = ["skip", "skip_serializing", "skip_deserializing"]
            .into_iter()
            .find(|word| has(&field.attrs, "serde", word))?;
        Some(format!(
            "`{label}` has `#[serde({word})]`, so it would be lost when this is saved and read back\n\
             help: remove the attribute, or move the field out of `{}`; what cannot be saved belongs in a dependency",
            input.ident
        ))
    });
    let is_written_otherwise =
        |field: &Field| ["with", "serialize_with"].iter().any(|it| has(&field.attrs, "serde", it));
    let plain = fields.iter().filter(|(_, field)| !is_written_otherwise(field));
    let types: Vec<_> = plain.map(|(_, field)| &field.ty).collect();
    let skipped = match own {
        Some(error) => quote!(__swarm::Some(#error)),
        None => search(&types, &quote!(__Depth)),
    };
    let saves_arguments = input
        .generics
        .type_params()
        .any(|parameter| types.iter().any(|ty| mention(ty, &name(&parameter.ident)).is_some()));

    let (ident, mut generics) = (&input.ident, input.generics.clone());
    generics.params.push(parse_quote!(__Depth: __swarm::Depth));
    let (parameters, (_, arguments, bounds)) =
        (generics.split_for_impl().0, input.generics.split_for_impl());
    quote! {
        impl #parameters __swarm::Skips<__Depth> for #ident #arguments #bounds {
            const SKIPPED: ::core::option::Option<&'static __swarm::primitive::str> = #skipped;
            const SAVES_ARGUMENTS: __swarm::primitive::bool = #saves_arguments;
        }
    }
}

/// The fields that hold something and that the derives handle, each with its name for an error.
fn saved_fields(input: &DeriveInput) -> Vec<(String, &Field)> {
    let owners: Vec<_> = match &input.data {
        _ if has(&input.attrs, "serde", "into") => Vec::new(),
        Data::Struct(data) => vec![(name(&input.ident), &data.fields)],
        Data::Enum(data) => (data.variants.iter())
            // A skipped variant fails to save, which is no silent loss.
            .filter(|it| !is_conditional(&it.attrs) && !has(&it.attrs, "serde", "skip"))
            .map(|it| (format!("{}::{}", input.ident, it.ident), &it.fields))
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    let labelled = owners.into_iter().flat_map(|(owner, fields)| {
        fields.iter().enumerate().map(move |(position, field)| {
            let own = field.ident.as_ref().map_or(position.to_string(), name);
            (format!("{owner}.{own}"), field)
        })
    });
    let is_empty = |ty| {
        type_text(ty) == "()" || types::split(ty).is_some_and(|(name, _)| name == "PhantomData")
    };
    labelled.filter(|(_, field)| !is_conditional(&field.attrs) && !is_empty(&field.ty)).collect()
}
