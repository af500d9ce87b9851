//! The iterator of `events` and `chunks`.

use super::errors::warn;
use super::records::{Keys, Record};
use crate::{Chunks, Events, Report, Result};
use pyo3::prelude::*;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Taking the GIL back from a busy thread costs milliseconds, so records come in batches.
const BATCH_LEN: usize = 512;

/// One of the library's iterators.
pub trait Reading: Send + 'static {
    /// The next record and those that can be had without reading on.
    fn batch(&mut self, name: &Path) -> VecDeque<Result<Record>>;

    fn report(&self) -> &Report;
}

macro_rules! impl_reading {
    ($($iterator:ident),*) => {$(
        impl Reading for $iterator<'static> {
            fn batch(&mut self, name: &Path) -> VecDeque<Result<Record>> {
                let first = self.next();
                let ready = self.size_hint().0.min(BATCH_LEN);
                first.into_iter().chain(self.take(ready)).map(|record| Record::new(&record?, name)).collect()
            }

            fn report(&self) -> &Report {
                $iterator::report(self)
            }
        }
    )*};
}

impl_reading!(Events, Chunks);

/// Records that are read as they are asked for.
#[pyclass(module = "transcript_sluice", generic)]
pub struct Stream {
    name: PathBuf,
    /// The mutex only makes the class `Sync`. PyO3 lets one call in at a time.
    reading: Mutex<Box<dyn Reading>>,
    ready: VecDeque<Result<Record>>,
    keys: Keys,
    is_over: bool,
}

impl Stream {
    pub fn new(name: PathBuf, reading: impl Reading) -> Self {
        Self {
            name,
            reading: Mutex::new(Box::new(reading)),
            ready: VecDeque::new(),
            keys: Keys::default(),
            is_over: false,
        }
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if self.ready.is_empty() && !self.is_over {
            let reading = self.reading.get_mut().unwrap_or_else(PoisonError::into_inner);
            // `list(stream)` runs no bytecode, which is where Python would notice Ctrl-C.
            py.check_signals()?;
            self.ready = py.detach(|| reading.batch(&self.name));
            self.is_over = self.ready.is_empty();
            if self.is_over {
                warn(py, &self.name, reading.report())?;
            }
        }
        self.ready.pop_front().map(|record| record?.to_dict(py, &mut self.keys)).transpose()
    }

    /// How many records have been skipped so far.
    #[getter]
    fn skipped(&self) -> u64 {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner).report().problems.skipped()
    }
}
