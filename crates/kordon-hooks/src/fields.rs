//! Members of a hook's input, where a wrong shape is an error rather than an absence.

use kordon_wire::Json;

use crate::Error;

pub(crate) trait Fields {
    /// The member, unless it is absent or null.
    fn present(&self, key: &str) -> Option<Json>;

    fn string(&self, key: &'static str) -> Result<String, Error> {
        self.optional(key)?.ok_or(Error::Field(key))
    }

    fn optional(&self, key: &'static str) -> Result<Option<String>, Error> {
        self.present(key).map(|value| value.decode().map_err(|_| Error::Field(key))).transpose()
    }

    /// The strings under all of `keys`, each of which may hold one or a list.
    fn strings(&self, keys: &[&'static str]) -> Result<Vec<String>, Error> {
        let mut strings = Vec::new();
        for &key in keys {
            match self.present(key) {
                Some(list) if list.is_array() => {
                    strings.extend(list.decode::<Vec<_>>().map_err(|_| Error::Field(key))?);
                }
                _ => strings.extend(self.optional(key)?),
            }
        }
        Ok(strings)
    }
}

impl Fields for Json {
    fn present(&self, key: &str) -> Option<Json> {
        self.get(key).filter(|value| !value.is_null())
    }
}
