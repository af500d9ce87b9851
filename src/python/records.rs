//! Records as dicts, made from the JSON that the command writes so that the two cannot differ.

use crate::json::{self, Document, Json, Type};
use crate::{Error, ErrorKind, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};
use serde::Serialize;
use std::path::Path;

/// A record that is ready to become a dict. Making one needs no GIL.
pub struct Record(Document);

impl Record {
    pub fn new(record: &impl Serialize, source: impl AsRef<Path>) -> Result<Self> {
        serde_json::to_vec(record).ok().and_then(Document::parse).map(Self).ok_or_else(|| {
            Error::new(
                source.as_ref(),
                ErrorKind::Limit("a record is too large or too deep for Python".to_owned()),
            )
        })
    }

    pub fn to_dict<'py>(&self, py: Python<'py>, keys: &mut Keys) -> PyResult<Bound<'py, PyAny>> {
        object(py, self.0.root(), keys)
    }
}

/// The keys that records have had. Sharing them saves making and hashing each again, and memory.
#[derive(Default)]
pub struct Keys(foldhash::HashMap<Box<str>, Py<PyString>>);

impl Keys {
    /// Tools' arguments can have any keys, so only so many short ones are kept.
    const MAX_COUNT: usize = 1024;
    const MAX_LEN: usize = 64;

    fn get<'py>(&mut self, py: Python<'py>, key: &str) -> Bound<'py, PyString> {
        if let Some(known) = self.0.get(key) {
            return known.bind(py).clone();
        }
        let new = PyString::new(py, key);
        if self.0.len() < Self::MAX_COUNT && key.len() <= Self::MAX_LEN {
            self.0.insert(key.into(), new.clone().unbind());
        }
        new
    }
}

impl<'py> IntoPyObject<'py> for Record {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.to_dict(py, &mut Keys::default())
    }
}

/// `json.loads` would run into Python's recursion limit before sluice's own limit on depth.
fn object<'py>(py: Python<'py>, value: Json<'_>, keys: &mut Keys) -> PyResult<Bound<'py, PyAny>> {
    match value.kind() {
        Type::Missing | Type::Null | Type::Bool => value.bool().into_bound_py_any(py),
        Type::String => value.name().into_bound_py_any(py),
        Type::Number => {
            let written = json::lossy(value.written());
            match written.parse::<i64>() {
                Ok(integer) => integer.into_bound_py_any(py),
                Err(_) => {
                    py.get_type::<PyInt>().call1((written,)).or_else(|_| value.f64().into_bound_py_any(py))
                }
            }
        }
        Type::Array => {
            let list = PyList::empty(py);
            value.items().try_for_each(|item| list.append(object(py, item, keys)?))?;
            Ok(list.into_any())
        }
        Type::Object => {
            let dict = PyDict::new(py);
            value.values().try_for_each(|member| {
                dict.set_item(keys.get(py, &member.key()), object(py, member, keys)?)
            })?;
            Ok(dict.into_any())
        }
    }
}
