"""Write volumes as DICOM series of an invented person."""

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, RLELossless, generate_uid

NAME, BORN = "Quixley^Zebulon", "19370415"


def write_series(folder, volume, description="T1 MPRAGE", number=1, compress=None, **tags):
    """One file a slice, named in no order. Returns the files in the order of the slices."""
    folder.mkdir(parents=True, exist_ok=True)
    lps = np.diag([-1, -1, 1]) @ volume.affine[:3]
    spacing, series, paths = volume.grid.spacing_mm, generate_uid(), []
    for k, shuffled in enumerate(np.random.default_rng(0).permutation(volume.data.shape[2])):
        d = pydicom.Dataset()
        d.file_meta = pydicom.FileMetaDataset()
        d.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        d.SOPClassUID, d.SeriesInstanceUID = MRImageStorage, series
        d.PatientName, d.PatientBirthDate, d.PatientID = NAME, BORN, "1"
        d.Modality, d.SeriesDescription, d.SeriesNumber = "MR", description, number
        d.AcquisitionDate, d.AcquisitionTime = "20200101", "101500"
        d.ImageOrientationPatient = (lps[:, :2] / spacing[:2]).T.ravel().round(6).tolist()
        d.ImagePositionPatient = (lps @ [0, 0, k, 1]).round(4).tolist()
        d.PixelSpacing = spacing[1::-1].round(6).tolist()
        # Each slice has a scale of its own, as some scanners write them.
        d.RescaleSlope, d.RescaleIntercept = 1 / (1 + k % 2), -10
        stored = np.rint((volume.data[..., k].T + 10) / d.RescaleSlope).astype(np.uint16)
        d.set_pixel_data(np.ascontiguousarray(stored), "MONOCHROME2", 16)
        d.update(tags)
        paths.append(path := folder / f"IM{number}_{shuffled}")
        if compress == "RLE":
            d.compress(RLELossless)
        elif compress:
            sitk.WriteImage(
                sitk.GetImageFromArray(stored),
                path,
                True,
                imageIO="GDCMImageIO",
                compressor=compress,
            )
            encoded = pydicom.dcmread(path)
            d["PixelData"] = encoded["PixelData"]
            d.file_meta.TransferSyntaxUID = encoded.file_meta.TransferSyntaxUID
        assert d.file_meta.TransferSyntaxUID.is_compressed == bool(compress)
        d.save_as(path, enforce_file_format=True)
    return paths
