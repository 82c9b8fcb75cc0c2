//! An item's types as values, for swarms that are checked at run time.

use std::any::{TypeId, type_name};

use super::Shape;

#[derive(Clone)]
pub struct Types {
    pub context: Option<TypeInfo>,
    /// Includes `History` and `CallKey`.
    pub dependencies: Vec<TypeInfo>,
    /// The owned type of each parameter.
    pub inputs: Vec<TypeInfo>,
    /// What it gives as a flow step.
    pub output: TypeInfo,
    /// The shape of the output, of each parameter, and of the types that are written inside those.
    pub shapes: &'static [(TypeId, Shape)],
    pub tools: Vec<Types>,
}

impl Types {
    pub fn of<Context: TypeList, Dependencies: TypeList, Inputs: TypeList, Output: 'static>(
        shapes: &'static [(TypeId, Shape)],
    ) -> Self {
        Self {
            context: Context::list().pop(),
            dependencies: Dependencies::list(),
            inputs: Inputs::list(),
            output: TypeInfo::of::<Output>(),
            shapes,
            tools: Vec::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct TypeInfo {
    pub id: TypeId,
    pub name: &'static str,
}

impl TypeInfo {
    pub fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>() }
    }
}

/// Nested pairs of types.
pub trait TypeList {
    fn list() -> Vec<TypeInfo>;
}

impl TypeList for () {
    fn list() -> Vec<TypeInfo> {
        Vec::new()
    }
}

impl<Head: 'static, Tail: TypeList> TypeList for (Head, Tail) {
    fn list() -> Vec<TypeInfo> {
        let mut list = Tail::list();
        list.insert(0, TypeInfo::of::<Head>());
        list
    }
}
