//! A safetensors file, read one tensor at a time, since the whole may not fit in memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::{Device, Error, Result, Tensor};
use safetensors::tensor::Metadata;

/// The format's own limit on its header, in bytes.
const MAX_HEADER: u64 = 100_000_000;

pub(super) struct Shard<'a> {
    path: &'a Path,
    header: Metadata,
    /// Where the tensors begin.
    start: u64,
}

impl<'a> Shard<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        let length = file.read_exact(&mut length).map(|()| u64::from_le_bytes(length));
        let length = length.ok().filter(|&length| length <= MAX_HEADER);
        let mut header =
            vec![0; length.ok_or(Error::msg("it is not a safetensors file"))? as usize];
        file.read_exact(&mut header)?;
        let header: Metadata = serde_json::from_slice(&header).map_err(Error::wrap)?;
        let start = file.stream_position()?;
        if file.metadata()?.len() - start != header.data_len() as u64 {
            return Err(Error::msg("its length is not the one that its header gives"));
        }
        Ok(Self { path, header, start })
    }

    pub fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let info = self.header.info(name).ok_or_else(|| Error::msg(format!("no `{name}`")))?;
        let (from, to) = info.data_offsets;
        let mut file = File::open(self.path)?;
        file.seek(SeekFrom::Start(self.start + from as u64))?;
        let mut bytes = vec![0; to - from];
        file.read_exact(&mut bytes)?;
        Tensor::from_raw_buffer(&bytes, info.dtype.try_into()?, &info.shape, &Device::Cpu)
    }
}
