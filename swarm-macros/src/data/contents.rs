//! Searches inside `#[data]` types: for a type that a model could forge, and for a field that would
//! be lost when the value is saved.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Field, Type, parse_quote};

use super::{fields_of, has, is_conditional};
use crate::source::{mention, name};
use crate::spelling::type_text;
use crate::support::{Extent, probe, site};
use crate::types;

/// A constant: the error about the first skipped field in these types, if they have one.
pub fn skipped_in<'t>(types: impl IntoIterator<Item = &'t Type>) -> TokenStream {
    Search::Skipped.merged(&Vec::from_iter(types), &quote!(__swarm::SkipDepth))
}

/// A statement that raises that error, given as `skipped`, on `tokens`.
pub fn forbid_skipped(tokens: &impl ToTokens, skipped: TokenStream) -> TokenStream {
    let call = Extent::of(tokens).call("forbid_skipped", skipped);
    quote!(#call;)
}

/// The constant `Tree` of each type in a parameter that could be `#[data]`.
pub fn trees(parameter: &Type) -> Vec<TokenStream> {
    Search::Tree.each(&[parameter], &quote!(__swarm::TreeDepth))
}

/// What a search asks of each type.
#[derive(Clone, Copy)]
enum Search {
    Skipped,
    Tree,
}

impl Search {
    /// A constant for each type in `types` that could be `#[data]`, and one for its type arguments.
    fn each(self, types: &[&Type], depth: &TokenStream) -> Vec<TokenStream> {
        let fact = match self {
            Self::Skipped => "SKIPPED",
            Self::Tree => "TREE",
        };
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let leaves = types.iter().flat_map(|ty| types::leaves(ty));
        for leaf in leaves.filter(|leaf| seen.insert(type_text(leaf))) {
            let subject = quote!((#depth, #leaf));
            found.push(probe(&subject, fact));
            // A generic impl cannot probe its parameters, so they are searched where they are named.
            if let Some((_, arguments)) = types::split(leaf).filter(|(_, it)| !it.is_empty()) {
                let holds = probe(&subject, "HOLDS_ARGUMENTS");
                let (inner, nothing) = (self.merged(&arguments, depth), self.merged(&[], depth));
                found.push(quote!(const { if #holds { #inner } else { #nothing } }));
            }
        }
        found
    }

    /// One constant for all of `types`.
    fn merged(self, types: &[&Type], depth: &TokenStream) -> TokenStream {
        let found = self.each(types, depth);
        match self {
            Self::Skipped if found.is_empty() => quote!(__swarm::None),
            Self::Skipped => quote!(__swarm::first_skipped(&[#(#found),*])),
            Self::Tree => quote!(__swarm::Tree { id: 0, fields: &[#(#found),*] }),
        }
    }
}

/// The type's impl of `Data`.
pub fn implementation(input: &DeriveInput) -> TokenStream {
    let (ident, depth) = (&input.ident, quote!(__Depth));
    let id = input.generics.params.is_empty().then(|| site(ident)).into_iter();

    let is_read =
        |field: &&Field| !is_conditional(&field.attrs) && !has(&field.attrs, "serde", "skip");
    let read = fields_of(input, |variant| !is_conditional(variant)).into_iter().filter(is_read);
    let trees = Search::Tree.each(&Vec::from_iter(read.map(|field| &field.ty)), &depth);

    let saved = saved_fields(input);
    let is_written_otherwise =
        |field: &Field| ["with", "serialize_with"].iter().any(|it| has(&field.attrs, "serde", it));
    let plain = saved.iter().filter(|(_, field)| !is_written_otherwise(field));
    let types: Vec<_> = plain.map(|(_, field)| &field.ty).collect();
    let skipped = match saved.iter().find_map(|(label, field)| skip_error(input, label, field)) {
        Some(error) => quote!(__swarm::Some(#error)),
        None => Search::Skipped.merged(&types, &depth),
    };
    let holds_arguments = input
        .generics
        .type_params()
        .any(|parameter| types.iter().any(|ty| mention(ty, &name(&parameter.ident)).is_some()));

    let mut generics = input.generics.clone();
    generics.params.push(parse_quote!(#depth: __swarm::Depth));
    let (parameters, (_, arguments, bounds)) =
        (generics.split_for_impl().0, input.generics.split_for_impl());
    quote! {
        impl #parameters __swarm::Data<#depth> for #ident #arguments #bounds {
            #(const ID: __swarm::primitive::u64 = __swarm::data_id(#id);)*
            const FIELDS: &'static [__swarm::Tree] = &[#(#trees),*];
            const SKIPPED: ::core::option::Option<&'static __swarm::primitive::str> = #skipped;
            const HOLDS_ARGUMENTS: __swarm::primitive::bool = #holds_arguments;
        }
    }
}

fn skip_error(input: &DeriveInput, label: &str, field: &Field) -> Option<String> {
    let word = ["skip", "skip_serializing", "skip_deserializing"]
        .into_iter()
        .find(|word| has(&field.attrs, "serde", word))?;
    Some(format!(
        "`{label}` has `#[serde({word})]`, so it would be lost when this is saved and read back\n\
         help: remove the attribute, or move the field out of `{}`; what cannot be saved belongs in a dependency",
        input.ident
    ))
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
