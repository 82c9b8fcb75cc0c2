//! Tells whether a value of a type can carry text.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Type, parse_quote};

use super::{fields_of, is_conditional};
use crate::source::mention;
use crate::support::probe;
use crate::types;

/// With any of these, code that we cannot see decides what the JSON holds or what a model may send.
const CUSTOM: [&str; 13] = [
    "deserialize_with",
    "extend",
    "from",
    "getter",
    "into",
    "remote",
    "schema_with",
    "serde_as",
    "serialize_with",
    "skip_serializing",
    "transform",
    "try_from",
    "with",
];

/// A constant: whether `ty` is closed.
pub fn is_closed(ty: &Type) -> TokenStream {
    if is_plainly_open(ty) { quote!(false) } else { probe(ty, "IS_CLOSED") }
}

/// Spares the compiler a probe for the commonest types.
fn is_plainly_open(ty: &Type) -> bool {
    types::split(ty).is_some_and(|(name, _)| name == "String" || name == "Vec")
}

/// The type's `Closed`, or nothing if its spelling already shows that it may hold text.
pub fn implementation(input: &DeriveInput) -> Option<TokenStream> {
    let (fields, mut attributes) = (fields_of(input, |_| true), Vec::from_iter(&input.attrs));
    if let Data::Enum(data) = &input.data {
        // The type of a field that is compiled out may not exist, so it cannot be probed.
        if !fields_of(input, is_conditional).is_empty() {
            return None;
        }
        attributes.extend(data.variants.iter().flat_map(|variant| &variant.attrs));
    }
    attributes.extend(fields.iter().flat_map(|field| &field.attrs));
    let is_custom = |attribute: &Attribute| {
        CUSTOM.iter().any(|word| mention(&attribute.meta.to_token_stream(), word).is_some())
    };
    if attributes.into_iter().any(is_custom)
        || fields.iter().any(|field| is_conditional(&field.attrs) || is_plainly_open(&field.ty))
    {
        return None;
    }
    let (ident, mut generics) = (&input.ident, input.generics.clone());
    generics.type_params_mut().for_each(|it| it.bounds.push(parse_quote!(__swarm::Closed)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let fields = fields.iter().map(|field| probe(&field.ty, "CLOSED_LENGTH"));
    Some(quote! {
        impl #parameters __swarm::Closed for #ident #arguments #bounds {
            const LENGTH: __swarm::primitive::usize = __swarm::longest(&[#(#fields),*]);
        }
    })
}
