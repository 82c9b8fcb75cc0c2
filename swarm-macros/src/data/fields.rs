//! One error for a field that is not data, where the three derives would give five.
//!
//! The derives read copies of the type, which name its fields' types through aliases. A
//! failed check makes those aliases errors, and the compiler says no more about code that uses
//! them. A `where` clause would be simpler, but is a cycle in a recursive type.

use std::collections::BTreeMap;
use std::mem;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field, Fields, Type, parse_quote};

use super::{fields_of_mut, has, is_conditional, schema};
use crate::blame::{Need, require_data};
use crate::foreign::described;
use crate::source::{mention, name};
use crate::spelling::type_text;
use crate::support::probe;
use crate::types;

/// The three impls, or `None` if the type has no field to check or must be derived as it stands.
pub fn checked_impls(input: &DeriveInput, krate: &TokenStream) -> Option<TokenStream> {
    // In a copy, `Self` would be another type, and a `cfg_attr` could hide any attribute.
    let cannot_be_copied = ["Self", "cfg_attr"].iter().any(|it| mention(input, it).is_some());
    if cannot_be_copied || !input.generics.params.is_empty() || is_customised(&input.attrs) {
        return None;
    }
    let mut copy = input.clone();
    let Aliases { definitions, verdicts, fields } = alias_fields(&mut copy)?;
    let pass = |value| {
        let through = |value, verdict| quote!(<#verdict as __swarm::Admits<_>>::pass(#value));
        verdicts.iter().fold(value, through)
    };
    let (this, made) = (pass(quote!(self)), pass(quote!(__SwarmRemote::deserialize(__from))));
    // After a failed check serde builds the copy, whose fields ask nothing of their types. No alias
    // stands for a tuple's constructor, but then serde asks nothing more either.
    let is_tuple = matches!(&input.data, Data::Struct(it) if matches!(it.fields, Fields::Unnamed(_)))
        && !has(&input.attrs, "serde", "transparent");
    let are_data = fields.iter().map(|ty| probe(&described(ty), "IS_FIELD"));
    let (ident, remote) = (&input.ident, remote(copy.clone()));
    let mut alias = ident.clone();
    alias.set_span(Span::call_site());
    Some(quote! {
        #definitions
        type __SwarmOriginal = #ident;
        const __SWARM_BUILDS_ORIGINAL: __swarm::primitive::bool = #is_tuple || #(#are_data)&&*;
        #[derive(#krate::schemars::JsonSchema)]
        #[#krate::__private::replace]
        #copy

        const _: () = {
            #[allow(non_camel_case_types)]
            type #alias = __swarm::If<__SwarmOriginal, __SWARM_BUILDS_ORIGINAL, __SwarmOriginal, __SwarmRemote>;
            #[derive(serde::Serialize, serde::Deserialize)]
            #remote

            // `#[serde(default)]` asks for this, and calls the original's.
            impl ::core::default::Default for __SwarmRemote {
                fn default() -> Self {
                    __swarm::rejected()
                }
            }

            impl serde::Serialize for __SwarmOriginal {
                fn serialize<__S: serde::Serializer>(&self, __to: __S) -> __swarm::Result<__S::Ok, __S::Error> {
                    __SwarmRemote::serialize(#this, __to)
                }
            }

            impl<'de> serde::Deserialize<'de> for __SwarmOriginal {
                fn deserialize<__D: serde::Deserializer<'de>>(__from: __D) -> __swarm::Result<Self, __D::Error> {
                    #made
                }
            }
        };
    })
}

/// The copy that serde derives from. With `#[serde(remote)]`, its code reads and builds the original.
fn remote(mut copy: DeriveInput) -> TokenStream {
    let keep_serdes = |attributes: &mut Vec<Attribute>| {
        attributes
            .retain(|it| ["cfg", "repr", "serde"].iter().any(|name| it.path().is_ident(name)));
    };
    keep_serdes(&mut copy.attrs);
    fields_of_mut(&mut copy, |_| true).into_iter().for_each(|it| keep_serdes(&mut it.attrs));
    if let Data::Enum(data) = &mut copy.data {
        data.variants.iter_mut().for_each(|it| keep_serdes(&mut it.attrs));
    }
    let (path, name) = (copy.ident.to_string(), name(&copy.ident));
    if !has(&copy.attrs, "serde", "rename") {
        copy.attrs.push(parse_quote!(#[serde(rename = #name)]));
    }
    copy.attrs.push(parse_quote!(#[serde(remote = #path)]));
    (copy.ident, copy.vis) = (format_ident!("__SwarmRemote"), syn::Visibility::Inherited);
    copy.to_token_stream()
}

#[derive(Default)]
struct Aliases {
    definitions: TokenStream,
    verdicts: Vec<Ident>,
    /// The types that they stand for.
    fields: Vec<Type>,
}

/// Gives each field that may not be data an alias for its type.
fn alias_fields(copy: &mut DeriveInput) -> Option<Aliases> {
    let problem = format!("`{}` cannot be data", copy.ident);
    let fields = fields_of_mut(copy, |variant| !is_customised(variant));
    // A borrowed field limits the lifetime in `Deserialize`.
    if fields.iter().any(|field| types::any(&field.ty, types::borrows)) {
        return None;
    }
    // `Sku` and `Vec<Sku>` share a verdict, so that the mistake is reported once.
    let mut groups = BTreeMap::<Vec<String>, Vec<&mut Field>>::new();
    for field in fields {
        let leaves: Vec<_> = types::leaves(&field.ty).map(type_text).collect();
        // Serde knows a `PhantomData` by its spelling.
        let is_marker = mention(&field.ty, "PhantomData").is_some();
        if !leaves.is_empty() && !is_marker && !is_customised(&field.attrs) {
            groups.entry(leaves).or_default().push(field);
        }
    }
    let mut aliases = Aliases::default();
    for (index, group) in groups.into_values().enumerate() {
        // The error shows this name.
        let (verdict, mut checks) = (format_ident!("field_check_{index}"), TokenStream::new());
        for (position, field) in group.into_iter().enumerate() {
            let (alias, ty) = (format_ident!("__SwarmField{index}x{position}"), &field.ty);
            checks.extend(require_data(ty, &described(ty), Need::Field, &problem));
            aliases
                .definitions
                .extend(quote!(type #alias = <#verdict as __swarm::Admits<#ty>>::Type;));
            schema::guard_stand_in(&mut field.attrs, &described(ty), &verdict);
            aliases.fields.push(mem::replace(&mut field.ty, parse_quote!(#alias)));
        }
        aliases.definitions.extend(quote! {
            #[allow(non_camel_case_types)]
            type #verdict = __swarm::Verdict<{ #checks true }>;
        });
        aliases.verdicts.push(verdict);
    }
    (!aliases.fields.is_empty()).then_some(aliases)
}

/// Whether these attributes could spare a field's type one of the three traits.
fn is_customised(attributes: &[Attribute]) -> bool {
    const WORDS: [&str; 12] = [
        "deserialize_with",
        "from",
        "getter",
        "into",
        "remote",
        "schema_with",
        "serialize_with",
        "skip",
        "skip_deserializing",
        "skip_serializing",
        "try_from",
        "with",
    ];
    let own: Vec<_> = attributes.iter().filter(|it| !schema::is_ours(it)).cloned().collect();
    is_conditional(&own)
        || WORDS.iter().any(|it| has(&own, "serde", it) || has(&own, "schemars", it))
}
