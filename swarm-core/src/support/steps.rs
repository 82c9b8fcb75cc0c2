//! The types that pass between the steps of a flow.

/// A step's parameters: `(A, (B, ()))`. Reading past the end gives `()`.
pub trait Pairs {
    type Head;
    type Tail: Pairs;
    /// These parameters, or `Other` if there are none.
    type Or<Other>;
}

impl Pairs for () {
    type Head = ();
    type Tail = ();
    type Or<Other> = Other;
}

impl<Head, Tail: Pairs> Pairs for (Head, Tail) {
    type Head = Head;
    type Tail = Tail;
    type Or<Other> = Self;
}

/// An output that can fill a parameter of type `Parameter`.
pub trait Feeds<Parameter> {}

impl<T> Feeds<T> for T {}
impl<T> Feeds<Option<T>> for T {}
impl Feeds<String> for &str {}
impl Feeds<Option<String>> for &str {}

/// A list whose items can fill a parameter of type `Parameter`.
pub trait FeedsEach<Parameter> {}

impl<T: Feeds<Parameter>, Parameter> FeedsEach<Parameter> for Vec<T> {}

/// A flow's parameters, which can fill `Parameters` as far as both go.
pub trait FeedsAll<Parameters> {}

impl<Parameters> FeedsAll<Parameters> for () {}
impl<Head, Tail> FeedsAll<()> for (Head, Tail) {}
impl<Head: Feeds<First>, Tail: FeedsAll<Rest>, First, Rest> FeedsAll<(First, Rest)>
    for (Head, Tail)
{
}

/// A value of any type, in code that only an editor reads.
pub fn any<T>() -> T {
    super::rejected()
}
