//! The one syntax visitor. Each `impl VisitMut` compiles a copy of syn's whole traversal.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Lifetime, PatIdent, Type};

pub enum Node<'a> {
    Type(&'a mut Type),
    Lifetime(&'a mut Lifetime),
    Expression(&'a Expr),
    /// A variable that a pattern binds.
    Binding(&'a Ident),
}

/// Shows a closure each node before its children, which it skips if the closure returns false.
struct Walk<'a>(&'a mut dyn FnMut(Node<'_>) -> bool);

/// A copy of the type, as `visit` leaves it.
pub fn ty(ty: &Type, mut visit: impl FnMut(Node<'_>) -> bool) -> Type {
    let mut ty = ty.clone();
    Walk(&mut visit).visit_type_mut(&mut ty);
    ty
}

pub fn expression(expression: &Expr, mut visit: impl FnMut(Node<'_>) -> bool) {
    Walk(&mut visit).visit_expr_mut(&mut expression.clone());
}

impl VisitMut for Walk<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if self.0(Node::Type(ty)) {
            visit_mut::visit_type_mut(self, ty);
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.0(Node::Lifetime(lifetime));
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if self.0(Node::Expression(expression)) {
            visit_mut::visit_expr_mut(self, expression);
        }
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        if self.0(Node::Binding(&pattern.ident)) {
            visit_mut::visit_pat_ident_mut(self, pattern);
        }
    }
}
