"""Vendors' tables, in versions and faults that the real examples lack."""

import numpy as np
import pytest

from pellucid import InputError, read
from pellucid.readers.source import CORRECTED, FLAG


@pytest.fixture
def read_rows(tmp_path):
    def reader(*rows, **options):
        (tmp_path / "export").write_text("".join(row.replace("¦", "\t") + "\n" for row in rows))
        return read(tmp_path / "export", **options)

    return reader


MAXQUANT = (
    "Protein IDs¦Intensity¦Intensity A¦Intensity B¦LFQ intensity A¦LFQ intensity B"
    "¦Reverse¦Potential contaminant",
    "P1¦900¦400¦500¦410¦0¦¦",
    "REV__P2¦9¦4¦5¦4¦5¦+¦",
    "CON__P02769¦9¦4¦5¦4¦5¦¦+",
    "P02768;CON__P02768-1¦900¦400¦500¦600¦700¦¦+",
    "P3¦900¦400¦500¦800¦900",
)


def test_maxquant_drops_decoys_and_foreign_contaminants_but_keeps_albumin(read_rows):
    data = read_rows(*MAXQUANT)
    assert data.to_df().to_dict("list") == {
        "P1": [410, 0],
        "P02768;CON__P02768-1": [600, 700],
        "P3": [800, 900],
    }
    removed = data.uns["pellucid"]["removed"]["reason"].to_dict()
    assert removed == {"REV__P2": "decoy", "CON__P02769": "contaminant"}


def test_another_quantity_can_be_chosen(read_rows):
    assert read_rows(*MAXQUANT, part="intensity").X[:, 0].tolist() == [400, 500]
    with pytest.raises(InputError, match="did you mean 'intensity'"):
        read_rows(*MAXQUANT, part="Intensty")


def test_diann_takes_a_proteins_value_once_and_applies_q_values(read_rows):
    data = read_rows(
        "Run¦Protein.Group¦PG.MaxLFQ¦Q.Value¦PG.Q.Value",
        *("r1¦P1¦100¦0.001¦0.001", "r1¦P1¦100¦0.5¦0.001", "r1¦P1¦0¦0.001¦0.001"),
        *("r2¦P1¦200¦0.001¦0.02", "r2¦P2¦300¦0.001¦0.001"),
    )
    np.testing.assert_array_equal(data.X, [[100, np.nan], [200, 300]])
    np.testing.assert_array_equal(data.layers[CORRECTED], [[100, np.nan], [np.nan, 300]])


def test_plexdia_channels_are_samples(read_rows):
    data = read_rows("Run¦Channel¦Protein.Group¦PG.MaxLFQ", "r¦0¦P1¦100", "r¦4¦P1¦200")
    assert data.to_df()["P1"].to_dict() == {"r_0": 100, "r_4": 200}


def test_diann_2_matrix_counts_are_not_samples(read_rows):
    data = read_rows(
        r"Protein.Group¦Protein.Names¦Genes¦First.Protein.Description"
        r"¦N.Sequences¦N.Proteotypic.Sequences¦C:\d\01.raw¦/d/02.d",
        "P1¦X_HUMAN¦X¦text¦5¦4¦100¦200",
        "cRAP-P2¦Y_BOVIN¦Y¦text¦5¦4¦100¦200",
    )
    assert list(data.obs_names) == ["01", "02"]
    assert list(data.var[FLAG]) == ["", "contaminant"]


def test_spectronaut_filtered_is_missing(read_rows):
    data = read_rows(
        "PG.ProteinGroups¦[1] a.raw.PG.Quantity¦[2] b.htrms.PG.Quantity¦[1] a.raw.PG.Cscore",
        "P1¦Filtered¦200,5¦1",
    )
    np.testing.assert_array_equal(data.to_df().loc[["a", "b"], "P1"], [np.nan, 200.5])


def test_proteome_discoverer_reporter_channels_are_samples(read_rows):
    data = read_rows(
        "Accession¦Master¦Abundance: F1: 126, Sample, x¦Abundance: F1: 127N, Sample, y"
        "¦Abundances Count: F1: 126",
        "P1¦IsMasterProtein¦100¦200¦3",
        "P2¦IsMasterProteinCandidate¦100¦200¦3",
    )
    assert data.obs["group"].to_dict() == {"F1: 126": "x", "F1: 127N": "y"}
    assert list(data.var[FLAG]) == ["", "not a master protein"]


def test_olink_flags_controls_and_keeps_one_assay_on_two_panels_apart(read_rows):
    data = read_rows(
        "SampleID¦SampleType¦OlinkID¦Assay¦AssayType¦NPX¦SampleQC",
        *("s1¦SAMPLE¦O1¦IL6¦assay¦-1.5¦PASS", "s1¦SAMPLE¦O2¦IL6¦assay¦2.5¦FAIL"),
        *("s1¦SAMPLE¦O3¦Ext 1¦ext_ctrl¦0¦PASS", "pc¦PLATE_CONTROL¦O1¦IL6¦assay¦0¦PASS"),
    )
    assert data.var[FLAG].to_dict() == {"IL6_O1": "", "IL6_O2": "", "Ext 1": "control assay"}
    assert list(data.obs[FLAG]) == ["", "control sample"]
    np.testing.assert_array_equal(data.layers[CORRECTED][0], [-1.5, np.nan, 0])


def test_an_olink_sample_on_two_plates_is_kept_twice(read_rows):
    data = read_rows("SampleID¦PlateID¦Assay¦NPX", "s1¦p1¦IL6¦1", "s1¦p2¦IL6¦2", "s2¦p1¦IL6¦3")
    assert data.to_df()["IL6"].to_dict() == {"s1_p1": 1, "s1_p2": 2, "s2": 3}


def test_olinks_wide_layout_with_a_quality_check_for_each_panel(tmp_path):
    (tmp_path / "npx.csv").write_text(
        "Project,Olink NPX Manager,,,,,\nNPX data,,,,,,\nPanel,Inf,Inf,Onc,Inf,Onc,Inf\n"
        "Assay,IL8,Inc Ctrl 1,EGF,QC Warning,QC Warning,QC Deviation from median\n"
        "Uniprot ID,P10145,-,P01133,,,\nOlinkID,OID00471,,OID00662,,,\n,,,,,,\n"
        "s1,8.5,0,-0.5,Pass,Warning,0.1\ns2,No Data,0,2.5,Pass,Pass,0.2\n,,,,,,\n"
        "LOD,1.1,,0.4,,,\nMissing Data freq.,0%,,5%,,,\n"
    )
    data = read(tmp_path / "npx.csv")
    assert data.var[FLAG].to_dict() == {"IL8": "", "EGF": "", "Inc Ctrl 1": "control assay"}
    np.testing.assert_array_equal(data.X, [[8.5, -0.5, 0], [np.nan, 2.5, 0]])
    np.testing.assert_array_equal(data.layers[CORRECTED][:, 1], [np.nan, 2.5])


def test_tmt_integrator_values_arrive_logged(read_rows):
    data = read_rows("Index¦NumberPSM¦Gene¦ReferenceIntensity¦a¦b", "P1¦5¦X¦20.5¦-0.5¦NA")
    assert list(data.obs_names) == ["a", "b"]
    assert data.uns["pellucid"]["kind"] == "log_intensities"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["Sequence¦Proteins¦PEP¦LFQ intensity A", "AK¦P1¦0.1¦5"], "MaxQuant peptide"),
        (["Protein.Group¦Precursor.Id¦a.raw", "P1¦AK2¦5"], "DIA-NN peptide or precursor"),
        (["Peptide Sequence¦Protein ID¦A Intensity", "AK¦P1¦5"], "FragPipe peptide"),
        (["Run¦Protein.Group¦Precursor.Quantity", "r¦P1¦5"], "without protein quantities"),
        (["Protein.Group¦Genes¦a.raw"], "no rows"),
        (["Run¦Protein.Group¦PG.MaxLFQ", "r¦P1¦5", "r¦P1¦6"], "different values for 'P1'"),
    ],
)
def test_a_wrong_table_is_named_for_what_it_is(read_rows, rows, message):
    with pytest.raises(InputError, match=message):
        read_rows(*rows)


def test_a_quoted_line_break_stays_in_its_cell_and_a_stray_line_is_refused(read_rows):
    assert read_rows("Protein.Group¦Genes¦a¦b", 'P1¦"X\nY"¦1¦2').X.tolist() == [[1], [2]]
    with pytest.raises(InputError, match="not part of the table"):
        read_rows(*MAXQUANT, "checked on Monday")


def test_fragpipes_older_blocks_are_kept_apart(read_rows):
    blocks = ("Razor", "Unique", "Total", "MaxLFQ Unique", "MaxLFQ Razor")
    header = "¦".join(f"s1 {block} Intensity" for block in blocks)
    data = read_rows(f"Protein ID¦{header}", "P1¦100¦200¦300¦400¦500")
    assert data.to_df().to_dict() == {"P1": {"s1": 500}}


@pytest.mark.parametrize("name", ["sample", "feature", "value", "channel", "plate", "symbol"])
def test_an_option_may_name_any_column_of_the_sample_sheet(read_rows, name):
    rows = ("Run¦Channel¦Protein.Group¦Genes¦PG.MaxLFQ", "r¦0¦P1¦X¦100", "r¦4¦P1¦X¦200")
    data = read_rows(*rows, annotations=[name])
    assert data.to_df()["P1"].to_dict() == {"r_0": 100, "r_4": 200}
    assert list(data.var["symbol"]) == ["X"]


@pytest.mark.parametrize(("scale", "kind"), [(1e5, "intensities"), (1, "log_intensities")])
def test_an_mztab_of_logs_is_not_logged_again(scale, kind, tmp_path):
    header = "PRH\taccession\tprotein_abundance_assay[1]\tprotein_abundance_assay[2]"
    rows = [f"PRT\tP1000{at}\t{(20 + at) * scale}\t{(21 + at) * scale}" for at in range(3)]
    (tmp_path / "a.mzTab").write_text("\n".join(["MTD\tmzTab-version\t1.0.0", header, *rows]))
    data = read(tmp_path / "a.mzTab")
    assert data.uns["pellucid"]["kind"] == kind and data.X[1, 2] == 23 * scale
