//! `#[data]`.

pub mod closed;
pub mod contents;
mod fields;
mod schema;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Field};

use crate::errors::Errors;
use crate::options;
use crate::source::mention;
use crate::spelling::type_text;
use crate::support::{anonymous, with_empty_generics};

const STANDARD_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut krate = options::default_crate();
    options::parse(options.clone(), "data", &["crate"], &mut errors, |entry| {
        krate = entry.crate_path()?;
        Ok(())
    });
    let input = syn::parse2::<DeriveInput>(item.clone()).ok();
    let Some(mut input) = input.filter(|input| !matches!(input.data, Data::Union(_))) else {
        let help = "a function takes `#[tool]` or `#[agent]`, and an alias needs nothing";
        errors.add(quote!(#[data]), "`#[data]` goes on a struct or an enum", help);
        return quote!(#item #errors);
    };

    // As options these are an error. Deriving them all the same spares the errors that would follow.
    let underived = STANDARD_DERIVES.iter().filter(|name| !has(&input.attrs, "derive", name));
    let misplaced: Vec<_> = underived.filter_map(|name| mention(&options, name)).collect();

    let (serde, schemars) =
        (type_text(&quote!(#krate::serde)), type_text(&quote!(#krate::schemars)));
    input.attrs.push(syn::parse_quote!(#[serde(crate = #serde)]));
    input.attrs.push(syn::parse_quote!(#[schemars(crate = #schemars)]));
    let (mut original, mut generated) = (input.to_token_stream(), impls(&input, &krate));
    let (contents, closed) = (contents::implementation(&input), closed::implementation(&input));
    generated.extend(anonymous(&krate, quote!(#contents #closed)));
    if input.generics.params.is_empty() {
        original = with_empty_generics(original, &input.ident);
    }
    quote!(#[derive(#krate::__private::DataAttributes #(, #misplaced)*)] #original #generated #errors)
}

/// Those of the three traits that the type does not derive itself.
fn impls(input: &DeriveInput, krate: &TokenStream) -> TokenStream {
    let (input, functions) = &schema::annotated(input);
    let traits = [
        ("Serialize", quote!(serde::Serialize)),
        ("Deserialize", quote!(serde::Deserialize)),
        ("JsonSchema", quote!(schemars::JsonSchema)),
    ];
    let missing: Vec<_> = traits
        .iter()
        .filter(|(name, _)| !has(&input.attrs, "derive", name))
        .map(|(_, path)| quote!(#krate::#path))
        .collect();
    let impls = fields::checked_impls(input, krate)
        .filter(|_| missing.len() == traits.len())
        .unwrap_or_else(|| quote!(#[derive(#(#missing),*)] #[#krate::__private::replace] #input));
    // The schema of a field with `default` and `with` names `serde`, whatever `crate` says.
    anonymous(krate, quote!(use #krate::serde; #functions #impls))
}

/// The fields of a struct, or of those variants of an enum whose attributes pass `keep`.
fn fields_of(input: &DeriveInput, keep: fn(&[Attribute]) -> bool) -> Vec<&Field> {
    match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => {
            data.variants.iter().filter(|it| keep(&it.attrs)).flat_map(|it| &it.fields).collect()
        }
        Data::Union(_) => Vec::new(),
    }
}

fn fields_of_mut(input: &mut DeriveInput, keep: fn(&[Attribute]) -> bool) -> Vec<&mut Field> {
    match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => {
            let variants = data.variants.iter_mut().filter(|it| keep(&it.attrs));
            variants.flat_map(|it| &mut it.fields).collect()
        }
        Data::Union(_) => Vec::new(),
    }
}

fn is_conditional(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg"))
}

/// Whether there is a `#[attribute(.. word ..)]`.
fn has(attributes: &[Attribute], attribute: &str, word: &str) -> bool {
    attributes.iter().any(|found| {
        found.path().is_ident(attribute) && mention(&found.meta.to_token_stream(), word).is_some()
    })
}
