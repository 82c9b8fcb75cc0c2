//! What `#[data]` tells schemars beyond the user's own attributes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field, Fields, Type, parse_quote};

use super::{fields_of_mut, has};
use crate::foreign;
use crate::support::probe;
use crate::types;

/// A copy of the type with those attributes, and the functions that they name.
pub fn annotated(input: &DeriveInput) -> (DeriveInput, TokenStream) {
    let (mut copy, mut functions) = (input.clone(), TokenStream::new());
    if !has(&input.attrs, "derive", "JsonSchema") {
        fields_of_mut(&mut copy, |_| true).into_iter().for_each(describe_by_stand_in);
        if !["from", "try_from"].iter().any(|it| has(&input.attrs, "serde", it)) {
            mark_untagged_variants(&mut copy, &mut functions);
            mark_flattened_fields(&mut copy);
        }
    }
    (copy, functions)
}

/// Makes a field's stand-in an error that causes no others, if its `verdict` fails.
pub fn guard_stand_in(attributes: &mut [Attribute], described: &Type, verdict: &Ident) {
    if let Some(attribute) = attributes.iter_mut().find(|it| is_ours(it)) {
        let guarded = quote!(<#verdict as __swarm::Admits<#described>>::Type).to_string();
        *attribute = parse_quote!(#[schemars(with = #guarded)]);
    }
}

/// Whether it is an attribute that [`annotated`] added.
pub fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().is_ident("schemars") && quote!(#attribute).to_string().contains("__swarm")
}

fn describe_by_stand_in(field: &mut Field) {
    let has_own = ["with", "schema_with"]
        .iter()
        .any(|word| has(&field.attrs, "serde", word) || has(&field.attrs, "schemars", word));
    if !has_own && types::any(&field.ty, foreign::may_be_jiff) {
        let described = foreign::described(&field.ty);
        let described = quote!(#described).to_string();
        field.attrs.push(parse_quote!(#[schemars(with = #described)]));
    }
}

/// Lets the decoder ask which variant serde will take, and so hold a value to that one's bounds.
fn mark_untagged_variants(input: &mut DeriveInput, functions: &mut TokenStream) {
    let Data::Enum(data) = &mut input.data else { return };
    let is_untagged = |attributes: &[Attribute]| has(attributes, "serde", "untagged");
    if !input.generics.params.is_empty()
        || has(&input.attrs, "serde", "remote")
        || !is_untagged(&input.attrs) && !data.variants.iter().any(|it| is_untagged(&it.attrs))
    {
        return;
    }
    let (ident, read) = (&input.ident, probe(&input.ident, "read"));
    for (position, variant) in data.variants.iter_mut().enumerate() {
        let (name, test) = (&variant.ident, format_ident!("__swarm_is_variant_{position}"));
        let conditions = variant.attrs.iter().filter(|it| it.path().is_ident("cfg"));
        functions.extend(quote! {
            #(#conditions)*
            fn #test(__value: &__swarm::Value) -> __swarm::primitive::bool {
                ::core::matches!(#read(__value), __swarm::Some(#ident::#name { .. }))
            }
        });
        variant.attrs.push(parse_quote!(#[schemars(transform = __swarm::mark_variant(#test))]));
    }
}

/// Lets the decoder check a flattened `Option`, whose errors serde would swallow.
fn mark_flattened_fields(input: &mut DeriveInput) {
    let borrows = input.generics.lifetimes().next().is_some();
    let marks = |fields: &Fields, is_wrapped: bool| -> Vec<Attribute> {
        let flattened = fields.iter().filter(|field| is_plainly_flattened(field));
        flattened.map(|field| flattened_mark(field, is_wrapped, borrows)).collect()
    };
    match &mut input.data {
        Data::Struct(data) => input.attrs.extend(marks(&data.fields, false)),
        Data::Enum(data) => {
            let says = |word| has(&input.attrs, "serde", word);
            let wraps = says("content") || !says("tag") && !says("untagged");
            for variant in &mut data.variants {
                let is_wrapped = wraps && !has(&variant.attrs, "serde", "untagged");
                variant.attrs.extend(marks(&variant.fields, is_wrapped));
            }
        }
        Data::Union(_) => {}
    }
}

/// Whether the field is flattened, and both shown and read as its type says.
fn is_plainly_flattened(field: &Field) -> bool {
    let says = |word| has(&field.attrs, "serde", word) || has(&field.attrs, "schemars", word);
    let custom = ["deserialize_with", "schema_with", "skip", "skip_deserializing", "with"];
    says("flatten") && !custom.into_iter().any(says)
}

fn flattened_mark(field: &Field, is_wrapped: bool, borrows: bool) -> Attribute {
    // A probe cannot tell that a type which borrows is not `DeserializeOwned`.
    let reader = if borrows { quote!(__swarm::None) } else { probe(&field.ty, "READER") };
    let flattened = probe(&field.ty, "FLATTENED");
    let mark =
        quote!(schemars(transform = __swarm::mark_flattened((#flattened)(#reader), #is_wrapped)));
    let conditions = field.attrs.iter().filter(|it| it.path().is_ident("cfg"));
    let conditions: Vec<_> =
        conditions.filter_map(|it| it.parse_args::<TokenStream>().ok()).collect();
    if conditions.is_empty() {
        parse_quote!(#[#mark])
    } else {
        parse_quote!(#[cfg_attr(all(#(#conditions),*), #mark)])
    }
}
