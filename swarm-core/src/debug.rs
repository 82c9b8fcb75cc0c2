//! `Debug` for the types that cannot derive it, because they hold code, secrets or marker types.

/// Implements `Debug`, and asks nothing of the type's parameters beyond the bounds that are written.
///
/// - `Run<S> { handle }` shows these fields, and `..` for the rest.
/// - `Swarm<S: Declaration, D>, |it| { name: it.graph().name }` does the same with any values.
/// - `Error as Display` shows the message, which is what `main` and `unwrap` then print.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_debug {
    ($Type:ident as Display) => {
        impl std::fmt::Debug for $Type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
    ($Type:ident $(<$($T:tt $(: $Bound:path)?),+>)? { $($field:ident),* }) => {
        $crate::__impl_debug! { $Type $(<$($T $(: $Bound)?),+>)?, |_it| { $($field: _it.$field),* } }
    };
    (
        $Type:ident $(<$($T:tt $(: $Bound:path)?),+>)?,
        |$it:ident| { $($field:ident: $value:expr),* $(,)? }
    ) => {
        impl $(<$($T $(: $Bound)?),+>)? std::fmt::Debug for $Type $(<$($T),+>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $it = self;
                f.debug_struct(stringify!($Type))
                    $(.field(stringify!($field), &$value))*
                    .finish_non_exhaustive()
            }
        }
    };
}

pub use __impl_debug as impl_debug;
