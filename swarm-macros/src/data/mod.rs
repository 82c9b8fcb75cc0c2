//! `#[data]`.

pub mod closed;
mod fields;
mod schema;
pub mod skips;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field};

use crate::errors::Errors;
use crate::options;
use crate::source::mention;
use crate::spelling::type_text;
use crate::support::{TREE_DEPTH, anonymous, site, trees, with_empty_generics};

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
    let Some((input, fields)) = input.as_ref().and_then(|input| Some((input, fields(input)?)))
    else {
        let help = "a function takes `#[tool]` or `#[agent]`, and an alias needs nothing";
        errors.add(quote!(#[data]), "`#[data]` goes on a struct or an enum", help);
        return quote!(#item #errors);
    };

    // As options these are an error. Deriving them all the same spares the errors that would follow.
    let underived = STANDARD_DERIVES.iter().filter(|name| !has(&input.attrs, "derive", name));
    let misplaced = underived.filter_map(|name| mention(&options, name));

    let (serde, schemars) =
        (type_text(&quote!(#krate::serde)), type_text(&quote!(#krate::schemars)));
    let mut input = input.clone();
    input.attrs.push(syn::parse_quote!(#[serde(crate = #serde)]));
    input.attrs.push(syn::parse_quote!(#[schemars(crate = #schemars)]));
    let (mut original, mut generated) = (input.to_token_stream(), impls(&input, &krate));
    let (skips, closed) = (skips::implementation(&input), closed::implementation(&input));
    generated.extend(anonymous(&krate, quote!(#skips #closed)));
    if input.generics.params.is_empty() {
        original = with_empty_generics(original, &input.ident);
        generated.extend(anonymous(&krate, identity(&input, &fields)));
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

/// The fields that deserialising fills, or `None` for a union.
fn fields(input: &DeriveInput) -> Option<Vec<&Field>> {
    let fields: Vec<_> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => {
            let variants = data.variants.iter().filter(|variant| !is_conditional(&variant.attrs));
            variants.flat_map(|variant| &variant.fields).collect()
        }
        Data::Union(_) => return None,
    };
    let is_read =
        |field: &&Field| !is_conditional(&field.attrs) && !has(&field.attrs, "serde", "skip");
    Some(fields.into_iter().filter(is_read).collect())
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

/// Lets a swarm notice that a model could supply its context or a dependency.
fn identity(input: &DeriveInput, fields: &[&Field]) -> TokenStream {
    let (ident, site) = (&input.ident, site(&input.ident));
    let levels = (0..TREE_DEPTH).filter_map(|depth| {
        let trees = trees(fields.iter().map(|field| &field.ty), depth);
        let name = format_ident!("FIELDS_{}", depth + 1);
        (!trees.is_empty()).then(|| quote!(const #name: &'static [__swarm::Tree] = &[#(#trees),*];))
    });
    quote! {
        impl __swarm::Data for #ident {
            const ID: __swarm::primitive::u64 = __swarm::data_id(#site);
            #(#levels)*
        }
    }
}
