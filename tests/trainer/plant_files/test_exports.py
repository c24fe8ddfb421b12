"""Made-up tables in the shapes that historians, SCADA systems and lab systems export."""

import pytest

from imhoff.plant_files import ReadOptions, read_plant
from tests.trainer.plant_files.conftest import times, units, values

A, B, C = (f"2024-03-15 {hour}:00:00" for hour in (10, 11, 12))
BOTH = {"DO": [1.5, 2.5], "Flow": [10, 20]}


def long(header, row, good, bad):
    """Two tags, logged seconds apart, and a failed reading that was stored as 0."""
    readings = [("DO", A, 1.5), ("Flow", A[:-1] + "3", 10), ("DO", B, 2.5), ("Flow", B[:-1] + "3", 20)]
    rows = [row.format(tag=tag, time=time, value=value, mark=good) for tag, time, value in readings]
    return " // ".join([header, *rows, row.format(tag="DO", time=C, value=0, mark=bad)])


HISTORIANS = {
    "PI Web API": long("Name,Timestamp,Value,Good", "{tag},{time},{value},{mark}", True, False),
    "PI Vision": long("Data Source,Time,Value,Status", "{tag},{time},{value},{mark}", 0, -246),
    "Wonderware": long(
        "DateTime,TagName,Value,vValue,Quality,OPCQuality,wwTagKey",
        "{time}.0000000,{tag},{value},{value},{mark},7",
        "0,192",
        "1,24",
    ),
    "WinCC": long('"VarName";"TimeString";"VarValue";"Validity"', '"{tag}";"{time}";{value};{mark}', 1, 0)
    + f' // "$RT_OFF$";"{C}";0;2',
    "iFIX": long(
        "[Data] // Tagname,TimeStamp,Value,DataQuality", "{tag},{time},{value},{mark}", "Good", "Bad"
    ),
    "percent good": long("Tagname,TimeStamp,Value,Quality", "{tag},{time},{value},{mark}", 100, 0),
    "Ignition": long("path,value,quality,timestamp", "{tag},{value},{mark},{time}", "Good", "Bad_Stale"),
    "OPC UA": long("Node,Time,Value,StatusCode", "{tag},{time},{value},{mark}", 0, 2147483648),
    "FactoryTalk": long("Time,Millitm,Tagname,Value,Status", "{time},12,{tag},{value},{mark}", "", "E"),
    "FactoryTalk, wide": f"Time,DO,Sts_00,Flow,Sts_01 // {A},1.5,,10, // {B},2.5,,20, // {C},0,E,,",
    "one mark for a row": f"Time,DO,Flow,Quality // {A},1.5,10,Good // {B},2.5,20,Good // {C},4,5,Bad",
}


@pytest.mark.parametrize("table", HISTORIANS.values(), ids=HISTORIANS)
def test_a_reading_that_a_historian_marks_as_bad_is_rejected(read, table):
    plant = read(table)
    assert values(plant) == BOTH
    assert [*plant.find("DO").rejected.values()] == [1]


@pytest.mark.parametrize("states", [("Running", "Stopped"), (1, 0)])
def test_the_zero_of_a_stopped_pump_is_a_reading(read, states):
    assert values(read(f"time,Flow,Status // {A},5,{states[0]} // {B},0,{states[1]}")) == {"Flow": [5, 0]}


LAYOUTS = {
    "PI DataLink": f"DO,,Flow, // {A},1.5,{A},10 // {B},2.5,{C},20",
    "WinCC trend": f"DO Time;DO ValueY;Flow Time;Flow ValueY // {A};1,5;{A};10 // {B};2,5;{B};20",
    "InfluxDB": "#datatype,string,dateTime,dateTime,dateTime,double,string // "
    ",result,_start,_stop,_time,_value,_field // "
    + " // ".join(
        f",,2024-03-01 00:00:00,2024-04-01 00:00:00,{time},{value},{name}"
        for name in BOTH
        for time, value in zip((A, B), BOTH[name], strict=True)
    ),
    "tag after tag": f"Tag: DO // Time,Value // {A},1.5 // {B},2.5 //  // "
    f"Tag: Flow // Time,Value // {B},10 // {C},20",
    "columns that change places": f"Time,DO,Flow // {A},1.5,10 // Time,Flow,DO // {B},20,2.5",
    "merged names": f"Tag,Time,Value // DO,{A},1.5 // ,{B},2.5 // Flow,{A},10 // ,{B},20",
    "merged times": f"Time,Tag,Value // {A},DO,1.5 // ,Flow,10 // {B},DO,2.5 // ,Flow,20",
    "daily report": "Report of 15 March 2024 // Printed 2024-04-02 // "
    "Time,DO,Flow // 10:00,1.5,10 // 11:00,2.5,20",
    "hours across": "Tag,Date,10:00,11:00,12:00 // DO,2024-03-15,1.5,2.5, // Flow,2024-03-15,10,20,",
    "HTML": f"<html><table><tr><th rowspan=2>Time<th colspan=2>Tank<tr><th>DO<th><b>Flow</b> // "
    f"<tr><td>{A}<td>1.5&nbsp;<td>10</td></tr><tr><td>{B}<td>2.5<td>20</table>Done",
    "Excel 2003 XML": '<?xml version="1.0"?><Workbook><Table>'
    + "".join(
        f'<Row><Cell><Data>{a}</Data></Cell><Cell ss:Index="3"><Data>{b}</Data></Cell>'
        f"<Cell><Data>{c}</Data></Cell></Row>"
        for a, b, c in [("Time", "DO", "Flow"), (A, 1.5, 10), (B, 2.5, 20)]
    ),
}


@pytest.mark.parametrize("table", LAYOUTS.values(), ids=LAYOUTS)
def test_other_layouts_give_the_same_series(read, table):
    plant = read(table)
    assert values(plant) == BOTH
    assert times(plant, "DO") == [A.replace(" ", "T"), B.replace(" ", "T")]


def test_tags_may_be_numbers(read):
    row = "{},NULL,{},192,171049680{}000"
    rows = " // ".join(row.format(*cells) for cells in [(1, 1.5, 0), (2, 10, 1), (1, 2.5, 2), (2, 20, 3)])
    assert values(read(f"tagid,intvalue,floatvalue,dataintegrity,t_stamp // {rows}")) == {
        "1": [1.5, 2.5],
        "2": [10, 20],
    }


def test_a_monthly_operating_report_has_names_over_several_rows(read):
    plant = read(
        "Monthly report // ,1001,1002,4011 // ,Influent,Influent,Effluent // ,Flow,BOD,BOD // "
        "Date,MGD,mg/L,mg/L // 3/14/2024,5.1,210,<2 // 3/15/2024,5.2,200,4 // Total,10.3,410,6"
    )
    assert values(plant) == {"Influent Flow": [5.1, 5.2], "Influent BOD": [210, 200], "Effluent BOD": [1, 4]}
    assert units(plant)["Influent Flow"] == "MGD"


def test_a_lab_system_marks_undetected_results_in_a_column(read):
    plant = read(
        "Sample ID,Analyte,Site,Collected,Result,Qualifier,MDL,Units,Analyzed // "
        f"A1,NH3,Eff,{A},0.1,U,0.1,mg/L,{C} // A2,NH3,Eff,{B},0.5,J,0.1,mg/L,{C} // "
        f"A3,NH3,Inf,{B},30,,0.1,mg/L,{C}"
    )
    assert values(plant) == {"Eff NH3": [0.05, 0.5], "Inf NH3": [30]}
    assert plant.find("Eff NH3").censored == {"<0.1": 1}


def test_tables_below_one_another_are_told_apart_by_their_titles(read):
    table = "{} // Date,COD // 2024-0{month}-14,{} // 2024-0{month}-15,{} // Mean,1"
    places = [table.format("In", 500, 510, month=3), table.format("Out", 50, 51, month=3)]
    assert values(read(" // ".join(places))) == {"In COD": [500, 510], "Out COD": [50, 51]}
    months = [table.format("April", 50, 51, month=4), table.format("March", 500, 510, month=3)]
    assert values(read(" // ".join(months))) == {"COD": [500, 510, 50, 51]}


def test_a_file_for_each_tag_is_named_from_its_preamble(read):
    plant = read(f"Tag,DO // Time,Value // {A},1.5 // {B},2.5", f"Tag:,Flow // Time,Value // {C},10")
    assert values(plant) == {"DO": [1.5, 2.5], "Flow": [10]}


def test_a_file_for_each_tag_and_month_is_named_from_its_name(save, tmp_path):
    for name, readings in BOTH.items():
        for month, value in enumerate(readings, 1):
            save(
                f"t,Value // 2024-0{month}-15 10:00,{value} // 2024-0{month}-15 11:00,{value}",
                f"{name}_2024-0{month}.csv",
            )
    assert values(read_plant(tmp_path)) == {"DO": [1.5, 1.5, 2.5, 2.5], "Flow": [10, 10, 20, 20]}


def test_one_name_in_two_files_is_one_series_only_if_they_agree(read):
    def probe(minute, level):
        return "t,NH4 // " + " // ".join(
            f"2024-03-1{h // 24} {h % 24}:{minute},{level + h / 100}" for h in range(96)
        )

    lab = "t,NH4 // " + " // ".join(f"2024-03-1{day} 08:00,{5 + (24 * day + 8) / 100}" for day in range(4))
    assert list(read(probe("00", 5), probe("17", 5)).series) == ["NH4"]
    assert list(read(probe("00", 5), probe("17", 6)).series) == ["a NH4", "b NH4"]
    assert list(read(probe("00", 5), lab).series) == ["a NH4", "b NH4"]


@pytest.mark.parametrize(
    ("name", "encoding", "setting"),
    [
        ("Расход", "cp1251", "cp1251"),
        ("溶存酸素", "cp932", "cp932"),
        ("Stężenie", "cp1250", "windows-1250"),
        ("Расход", "utf-8", "cp1251"),
    ],
)
def test_other_encodings_are_read_when_they_are_named(save, name, encoding, setting):
    file = save(f"t;{name} // {A};1,5", encoding=encoding)
    assert values(read_plant(file, ReadOptions(encoding=setting))) == {name: [1.5]}
