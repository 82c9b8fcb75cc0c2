//! The steps from what was sent to what a function is given: convert, validate, read, fill in.

use serde_json::{Map, Value};

use super::ArgumentError;
use super::compile::compile;
use super::convert::convert;
use super::full::FullValidator;
use super::hidden::ExtraKeys;
use super::marks::Marks;
use super::parameter::{Parameter, Reader};
use super::shape::{Shapes, Source};
use super::validate::{Origin, Validator};

pub(super) struct Decoder {
    shapes: Shapes,
    /// Present if the schema has more than the shapes express.
    full: Option<FullValidator>,
    /// The parameters that have a Rust type each.
    pub typed: Vec<Parameter>,
    /// Reads the arguments as one struct.
    pub whole: Option<Reader>,
    /// Why no call can be checked, and so none is let through.
    pub fault: Option<String>,
}

impl Decoder {
    pub fn new(schema: &Value, source: Source, marks: &Marks) -> Self {
        let shapes = compile(schema, source, marks);
        let full = shapes.unsupported.as_ref().map(|it| FullValidator::new(schema, it));
        let (full, fault) = match full.transpose() {
            Ok(full) => (full, None),
            Err(cause) => (None, Some(format!("its schema cannot be enforced: {cause}"))),
        };
        Self { shapes, full, typed: Vec::new(), whole: None, fault }
    }

    /// Adds the parameters that the schema was made from.
    pub fn with_parameters(mut self, typed: Vec<Parameter>) -> Self {
        let misfit = typed.iter().find_map(|parameter| {
            let (name, default) = (parameter.name, parameter.default.as_ref()?);
            let mut validator = Validator::new(&self.shapes, Origin::Code, default);
            let shape = self.shapes.root.property(name)?;
            // A type may write what it does not show, such as a `None`. Only bounds count here.
            let shape = Some(shape).filter(|shape| validator.types_fit(shape, default))?;
            let mismatch = validator.validate(shape, default).err()?.within_field(name);
            Some(format!("a default is out of bounds: {}", mismatch.explain(&self.shapes)))
        });
        (self.fault, self.typed) = (self.fault.or(misfit), typed);
        self
    }

    pub fn is_required(&self, name: &String) -> bool {
        self.shapes.root.required.contains(name)
    }

    pub fn decode(
        &self,
        mut given: Map<String, Value>,
        origin: Origin,
    ) -> Result<Map<String, Value>, ArgumentError> {
        if let Some(fault) = &self.fault {
            return Err(ArgumentError(format!("this cannot be called, because {fault}")));
        }
        // A default may hold what no model could send, and must come through a second decoding.
        for Parameter { name, default, .. } in &self.typed {
            let is_composite = |it: &&Value| it.is_object() || it.is_array();
            if default.as_ref().filter(is_composite).is_some_and(|it| given.get(*name) == Some(it))
            {
                given.shift_remove(*name);
            }
        }

        let mut value = Value::Object(given);
        let extra_keys = match Validator::first_pass(&self.shapes, origin, &value) {
            Some(extra_keys) => extra_keys,
            None => self.convert_and_validate(&mut value, origin)?,
        };
        if let Some(full) = &self.full {
            full.validate(&value)?;
        }

        if let Some(read) = self.whole {
            read("", &value, &extra_keys)?;
        }
        let Value::Object(mut arguments) = value else {
            unreachable!("no conversion applies to an object as a whole")
        };
        for parameter in &self.typed {
            parameter.settle(&mut arguments, &extra_keys)?;
        }
        Ok(arguments)
    }

    fn convert_and_validate(
        &self,
        value: &mut Value,
        origin: Origin,
    ) -> Result<ExtraKeys, ArgumentError> {
        let mut validator = Validator::new(&self.shapes, origin, value);
        let checked = convert(&mut validator, value).and_then(|extra_keys| {
            validator.validate(&self.shapes.root, value).map(|()| extra_keys)
        });
        // Running out of fuel in one branch may have made another seem right.
        validator.spend(0).and(checked).map_err(|mismatch| mismatch.explain(&self.shapes))
    }
}
