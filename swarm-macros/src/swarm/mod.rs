//! `swarm!`: parse the statements, resolve their names, and expand to a constant graph.
//!
//! Only syntax and names are judged here. The wiring is left to the validator in `swarm-core`,
//! which the expansion runs as a constant.

mod expand;
mod model;
mod parse;
mod resolve;
mod syntax;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};

use crate::errors::Errors;

pub fn expand(input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let parser = |input: ParseStream<'_>| parse::declaration(input, &mut errors);
    match parser.parse2(input) {
        Ok(declaration) => {
            let swarm = resolve::swarm(declaration, &mut errors);
            let expansion = expand::swarm(&swarm);
            quote!(#expansion #errors)
        }
        Err(error) => {
            errors.push(error);
            quote!(#errors)
        }
    }
}
