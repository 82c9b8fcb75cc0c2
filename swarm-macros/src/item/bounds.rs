//! `#[param(default = .., range = .., length = ..)]` and `#[param(flatten)]`.

use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprRange, Lit, Meta, RangeLimits, Type, parse_quote};

use crate::errors::{Errors, error};
use crate::foreign::feature_help;
use crate::options::{self, Entry};
use crate::source::{literal, mention, string};
use crate::spelling::{expression_text, type_text};
use crate::support::{forbid, option, probe, require};
use crate::types;

#[derive(Default)]
pub struct Bounds {
    pub flatten: Option<Ident>,
    default: Option<Expr>,
    range: Option<Interval>,
    length: Option<Interval>,
}

/// Inclusive at both ends.
struct Interval {
    key: Ident,
    written: ExprRange,
    min: Option<TokenStream>,
    max: Option<TokenStream>,
}

impl Interval {
    /// Only where values are `counts` is there a last one before an excluded end.
    fn read(entry: &Entry<'_>, counts: bool) -> syn::Result<Self> {
        let written: ExprRange = entry.value("1..=50")?;
        let min = written.start.as_ref().map(ToTokens::to_token_stream);
        let max = match (&written.end, &written.limits) {
            (None, _) => None,
            (Some(end), RangeLimits::Closed(_)) => Some(quote!(#end)),
            (Some(end), RangeLimits::HalfOpen(_))
                if counts && !matches!(literal(end), Some(Lit::Float(_))) =>
            {
                Some(quote!((#end) - 1))
            }
            (Some(_), RangeLimits::HalfOpen(_)) => {
                return Err(error(&written, "this bound must include its end", "write `..=`"));
            }
        };
        Ok(Self { key: entry.token.clone(), written, min, max })
    }

    /// `require` statements: it admits something, and the default if `measure` can tell its size.
    fn checks(
        &self,
        name: &str,
        default: Option<&Expr>,
        measure: fn(&Expr) -> Option<TokenStream>,
    ) -> TokenStream {
        let (key, text) = (&self.key, expression_text(&self.written));
        let mut checks = TokenStream::new();
        if let Some(min) = &self.min {
            let problem = format!("no value of `{name}` has the {key} `{text}`");
            let help = "put the lower bound first";
            checks.extend(require(&self.written, self.admits(min), &problem, help));
        }
        if let Some(size) = default.and_then(measure) {
            let problem = format!("the default of `{name}` is outside its {key}, `{text}`");
            let help = "change the default or the bounds";
            checks.extend(require(&default, self.admits(&size), &problem, help));
        }
        checks
    }

    /// A constant: whether the interval admits `value`.
    fn admits(&self, value: &TokenStream) -> TokenStream {
        let value = float(value);
        let above = self.min.iter().map(float);
        let below = self.max.iter().map(float);
        quote!(true #(&& #above <= #value)* #(&& #value <= #below)*)
    }
}

impl Bounds {
    pub fn read(&mut self, attribute: &Attribute, declared: &Type, errors: &mut Errors) {
        let Meta::List(list) = &attribute.meta else {
            let help = "write it as in `#[param(default = 10, range = 1..=50)]`";
            return errors.add(attribute, "`#[param]` needs options", help);
        };
        let keys = ["default", "range", "length", "flatten"];
        options::parse(list.tokens.clone(), "param", &keys, errors, |entry| {
            match entry.key {
                "default" if entry.at_end() => {
                    self.default = Some(parse_quote!(::core::default::Default::default()));
                }
                "default" => self.default = Some(entry.value("10")?),
                "flatten" => self.flatten = Some(entry.token.clone()),
                "range" => self.range = Some(Interval::read(entry, !has_fractions(declared))?),
                _ => self.length = Some(Interval::read(entry, true)?),
            }
            Ok(())
        });
        let is_bounded = self.has_default() || self.range.is_some() || self.length.is_some();
        if let Some(flatten) = self.flatten.take_if(|_| is_bounded) {
            let help = "put defaults and bounds on the struct's fields";
            errors.add(flatten, "`flatten` cannot stand beside another option", help);
            *self = Self::default();
        }
    }

    pub fn has_default(&self) -> bool {
        self.default.is_some()
    }

    /// Adds these bounds to the expression `parameter`.
    pub fn apply(&self, mut parameter: TokenStream, declared: &Type, owned: &Type) -> TokenStream {
        if self.flatten.is_some() {
            return quote!(#parameter.flatten());
        }
        if let Some(default) = &self.default {
            let (ty, value) = typed_default(default, declared);
            let with_default = probe(&ty, "with_default");
            parameter = quote!(#with_default(#parameter, &{ let value: #ty = #value; value }));
        }
        if let Some(Interval { min, max, .. }) = &self.range {
            for (method, bound) in [("at_least", min), ("at_most", max)] {
                if let Some(bound) = bound {
                    let (bounded, bound) = (probe(owned, method), widened(bound.clone(), declared));
                    parameter = quote!(#bounded(#parameter, #bound));
                }
            }
        }
        if let Some(Interval { min, max, .. }) = &self.length {
            let (min, max) = (option(min.as_ref()), option(max.as_ref()));
            parameter = quote!(#parameter.length(#min, #max));
        }
        parameter
    }

    /// `require` statements: the bounds suit the type, admit something, and admit the default.
    pub fn checks(&self, name: &str, declared: &Type, owned: &Type) -> TokenStream {
        let (is_primitive, is_decimal) = (probe(owned, "IS_NUMBER"), probe(owned, "IS_DECIMAL"));
        let (is_number, ty) = (quote!(#is_primitive || #is_decimal), type_text(declared));
        let default = self.default.as_ref();
        let mut checks = TokenStream::new();
        if let Some(range) = &self.range {
            let problem = format!("`range` bounds a number, and `{name}` is `{ty}`");
            checks.extend(require(&range.key, is_number.clone(), &problem, &range_help(owned)));
            if let (Some(_), RangeLimits::HalfOpen(_)) = (&range.max, &range.written.limits) {
                let problem = "this bound must include its end";
                checks.extend(forbid(&range.written, is_decimal, problem, "write `..=`"));
            }
            checks.extend(range.checks(name, default, number));
        }
        if let Some(interval) = &self.length {
            let problem = format!("`length` bounds text or a list, and `{name}` is `{ty}`");
            checks.extend(forbid(&interval.key, is_number, &problem, "for a number, use `range`"));
            checks.extend(interval.checks(name, default, length));
        }
        if let Some(default) = default {
            let serializes = probe(&typed_default(default, declared).0, "SERIALIZES");
            let problem = format!(
                "the default of `{name}` cannot be shown to the model, because `{ty}` cannot be serialised"
            );
            checks.extend(require(default, serializes, &problem, "add `#[data]` to that type"));
        }
        checks
    }
}

/// What to do in place of a `range` on something that is no number.
fn range_help(owned: &Type) -> String {
    let bare = without_option(owned);
    let is_text = types::split(bare).is_some_and(|(name, _)| name == "String");
    if is_decimal(bare)
        && let Some(help) = feature_help(bare)
    {
        help
    } else if is_text || types::constituents(bare).len() > 1 {
        "for text or a list, use `length`".to_owned()
    } else {
        "check it in the body; a number inside a `#[data]` type takes `#[schemars(range(..))]`"
            .to_owned()
    }
}

/// The type to write a default in, and its value. `10` will do for an `Option<u32>`, `"x"` for a
/// `String` and `[1, 2]` for a list.
fn typed_default(default: &Expr, declared: &Type) -> (Type, TokenStream) {
    let is_plain = literal(default).is_some() || matches!(default, Expr::Unary(_) | Expr::Array(_));
    let ty = types::argument_of(declared, "Option").filter(|_| is_plain).unwrap_or(declared);
    if let Expr::Array(array) = default
        && !array.elems.is_empty()
        && array.elems.iter().all(|item| string(item).is_some())
    {
        let owned = types::owned(ty);
        let (item, items) = (types::constituents(&owned)[0], array.elems.iter());
        let value = quote_spanned!(default.span()=> [#(<#item>::from(#items)),*].into());
        return (owned, value);
    }
    let is_constant = matches!(default, Expr::Path(_)) && mention(default, "None").is_none();
    let wraps = types::split(ty).is_some_and(|(name, _)| name == "String" || name == "Option");
    let value = match default {
        Expr::Array(_) if types::is_borrowed_data(ty) => quote!(&#default),
        Expr::Lit(_) | Expr::Unary(_) | Expr::Group(_)
            if is_decimal(ty) && is_bare(quote!(#default)) =>
        {
            let digits = quote!(#default).to_string().replace([' ', '_'], "");
            quote!(#digits.parse().expect("a default fits its `Decimal`"))
        }
        _ if types::is_primitive(ty) => widened(quote!(#default), ty),
        _ if matches!(default, Expr::Array(_))
            || string(default).is_some()
            || (is_constant && wraps) =>
        {
            quote_spanned!(default.span()=> #default.into())
        }
        _ => quote!(#default),
    };
    (types::unscoped(ty), value)
}

/// A constant of any numeric type, as an `f64`.
fn float(number: &TokenStream) -> TokenStream {
    if !is_bare(number.clone()) {
        return quote!(__swarm::Constant(#number).as_f64());
    }
    // With nothing to give them a type, literals would have to fit an `i32`.
    let ty =
        if is_bare_integer(number.clone()) { quote!(__swarm::primitive::i128) } else { quote!(_) };
    quote!((::core::convert::identity::<#ty>(#number) as __swarm::primitive::f64))
}

/// Whether it is made of numeric literals, and names nothing.
fn is_bare(number: TokenStream) -> bool {
    number.into_iter().all(|token| match token {
        TokenTree::Literal(it) => matches!(Lit::new(it), Lit::Int(_) | Lit::Float(_)),
        TokenTree::Group(group) => is_bare(group.stream()),
        TokenTree::Punct(_) => true,
        TokenTree::Ident(_) => false,
    })
}

/// Whether it is made of integer literals without suffixes, as `-5` and `1 << 40` are.
fn is_bare_integer(number: TokenStream) -> bool {
    number.into_iter().all(|token| match token {
        TokenTree::Literal(it) => matches!(Lit::new(it), Lit::Int(int) if int.suffix().is_empty()),
        TokenTree::Group(group) => is_bare_integer(group.stream()),
        TokenTree::Punct(_) => true,
        TokenTree::Ident(_) => false,
    })
}

fn without_option(declared: &Type) -> &Type {
    types::argument_of(declared, "Option").unwrap_or(declared)
}

fn is_decimal(ty: &Type) -> bool {
    types::split(ty).is_some_and(|(name, _)| name == "Decimal")
}

fn has_fractions(declared: &Type) -> bool {
    let bare = without_option(declared);
    is_decimal(bare) || ["f32", "f64"].contains(&&*type_text(bare))
}

/// Lets `0..=1` bound a float.
fn widened(number: TokenStream, declared: &Type) -> TokenStream {
    let widen = |token| match token {
        TokenTree::Literal(literal)
            if let Ok(whole) = literal.to_string().replace('_', "").parse() =>
        {
            let mut widened = Literal::f64_unsuffixed(whole);
            widened.set_span(literal.span());
            widened.into()
        }
        other => other,
    };
    if has_fractions(declared) { number.into_iter().map(widen).collect() } else { number }
}

/// The default, if it is a number that the compiler knows.
fn number(default: &Expr) -> Option<TokenStream> {
    match default {
        Expr::Group(group) => number(&group.expr),
        Expr::Unary(negated) => number(&negated.expr).map(|_| quote!(#default)),
        Expr::Call(call) if expression_text(&call.func) == "Some" => number(call.args.first()?),
        Expr::Path(path) if !path.path.is_ident("None") => Some(quote!(#default)),
        _ => matches!(literal(default)?, Lit::Int(_) | Lit::Float(_)).then(|| quote!(#default)),
    }
}

/// The default's length, if it is written out.
fn length(default: &Expr) -> Option<TokenStream> {
    let length = match default {
        Expr::Array(array) => array.elems.len(),
        _ => string(default)?.chars().count(),
    };
    Some(quote!(#length))
}
