//! `connex-sim`: data files, statistics, limits and the host's folders.

use crate::support::{Sandbox, assert_contains};

const VARIABLES: &str = "
#include <vector.h>
unsigned char gray[2][3];
struct { unsigned char r, g, b; } colour[2][3];
short grid[2][3], flat[6], stereo[3][2];
float real[2][3];
vector lines[2], given = 7;
int main(int argc, char **argv) {
    lines[1] = lines[0] + given;
    given = lines[argc];
    return argc > 5 ? gray[0][0] + colour[0][0].r + grid[0][0] + flat[0] + stereo[0][0] + (real[0][0] > 0) : 0;
}";

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.c", VARIABLES)
        .write("in.csv", "\u{feff}x;é;z\r\n1;2;3\r\n4;5;250\r\n");
    sandbox.run("connexcc --set cells=16 a.c");
    sandbox
}

#[test]
fn data_survives_every_format() {
    let sandbox = built();
    for (from, file, to) in [
        ("gray", "x.png", "grid"),
        ("grid", "x.pgm", "gray"),
        ("gray", "x.npy", "flat:3x2"),
        ("real", "x.npy", "grid"),
        ("grid", "x.wav", "grid"),
        ("flat", "x.raw", "grid"),
        ("grid", "x.tsv", "gray"),
    ] {
        let table = sandbox.run(&format!(
            "connex-sim a.out --load {from}=in.csv --dump {from}={file}
             connex-sim a.out --load {to}={file} --dump {to}=out.csv; cat out.csv"
        ));
        assert_eq!(table, "1,2,3\n4,5,250\n", "{from} through {file} to {to}");
    }
    let table = sandbox.run(
        "connex-sim a.out --load gray=in.csv --dump gray=x.png
         connex-sim a.out --load colour=x.png --dump colour=rgb.png --dump colour=rgb.csv
         connex-sim a.out --load gray=rgb.png --dump gray=out.csv; head -1 rgb.csv; cat out.csv",
    );
    assert_eq!(table, "1,1,1,2,2,2,3,3,3\n1,2,3\n4,5,250\n");
}

#[test]
fn pictures_of_any_depth_and_name_are_converted() {
    let sandbox = built();
    let deep: Vec<u8> = [1u16, 2, 3, 4, 5, 250]
        .iter()
        .flat_map(|&gray| [gray * 257; 3])
        .flat_map(u16::to_be_bytes)
        .collect();
    sandbox
        .write("très grand.ppm", [b"P6 3 2 65535\n", &deep[..]].concat())
        .write("narrow.pgm", "P2\r\n1 2 255\r\n7 9\r\n");
    let table = sandbox.run(
        "connex-sim a.out --load 'gray=très grand.ppm' --dump gray=gray.png
         connex-sim a.out --load real:3x2x4:u8=gray.png --dump 'real:3x2x4:u8=avec alpha é.PNG'
         connex-sim a.out --load 'grid=avec alpha é.PNG' --dump grid=out.csv 2>&1; cat out.csv",
    );
    assert_eq!(table, "1,2,3\n4,5,250\n");
    let said = sandbox.run("connex-sim a.out --load flat=narrow.pgm 2>&1");
    assert_contains(
        &said,
        "warning: narrow.pgm: the picture is 1x2, and fills the variable only with 3 channels",
    );
}

#[test]
fn vector_variables_are_loaded_and_dumped() {
    let sandbox = built();
    let row = |cell: &str| [cell; 16].join(",") + "\n";
    sandbox
        .write("lines.csv", row("-1") + &row("0"))
        .write("given.csv", row("300"));
    sandbox
        .run("connex-sim a.out --load lines=lines.csv --load given=given.csv --dump lines=out.csv");
    assert_eq!(sandbox.read("out.csv"), row("-1") + &row("299"));
}

#[test]
fn a_mismatch_names_both_sides() {
    let sandbox = built();
    sandbox
        .write("half.csv", "1,2,3\n4,5.5,6\n")
        .write("short.csv", "n/a\n1\n2\n")
        .write(
            "nested.npy",
            [&b"\x93NUMPY\x01\x00\x40\x00"[..], &[b'['; 64]].concat(),
        )
        .write("long.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff")
        .write("short.raw", "abc")
        .write("bad.png", "not a picture");
    for (option, message) in [
        (
            "--load stereo=in.csv",
            "stereo (i16[3][2]): the file holds i16[2][3]",
        ),
        (
            "--load gray:3x2:i8=in.csv",
            "line 3, field 3: 250 does not fit i8",
        ),
        (
            "--load grid=half.csv",
            "line 2, field 2: 5.5 is not an integer",
        ),
        (
            "--load flat=short.csv",
            "line 1 has no number, and was taken for a heading; flat:2=FILE fills",
        ),
        ("--load grid=nested.npy", "its header is damaged"),
        ("--load grid=long.npy", "it is cut short"),
        ("--load grid=short.raw", "the file has 3 bytes, not 12"),
        ("--load gray=bad.png", "not a picture"),
        ("--load absent=in.csv", "no symbol \"absent\""),
        (
            "--dump gray:9x9=x.png",
            "gray has 6 bytes, but the shape given for it needs 81",
        ),
        ("--dump flat=x.png", "give a shape"),
        ("--dump gray=x.jpg", "jpg files are not supported"),
        ("--dump gray=nowhere/x.png", "its folder does not exist"),
        ("--load gray=in.csv --dump gray=in.csv", "also an input"),
    ] {
        assert_contains(
            &sandbox.fail(&format!("connex-sim a.out {option}"), 1),
            message,
        );
    }
    assert_contains(
        &sandbox.fail("connex-sim a.out --load gray:huge=in.csv", 2),
        "is not a shape",
    );
    assert_contains(&sandbox.fail("connex-sim a.c", 1), "this is text");
}

#[test]
fn the_limit_stops_every_engine_at_its_cycle() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.s", "spin: inc R1,R1\njmp spin\n")
        .run("connex-as a.s --oformat raw -o a.raw");
    for engine in ["auto", "interp", "jit"] {
        let said = sandbox.fail(
            &format!(
                "connex-sim a.raw --engine {engine} --max-cycles 100001 --stats --stats-json json"
            ),
            124,
        );
        assert_contains(&said, "limit of 100001 cycles");
        let json: serde_json::Value = serde_json::from_str(&sandbox.read("json")).unwrap();
        assert_eq!(
            [
                &json["cycles"],
                &json["instructions"],
                &json["cycles_by_cause"]["pipeline"]
            ],
            [100001, 50001, 50000]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_program_reaches_only_the_folders_that_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include <stdio.h>\nint main(int c, char **v) { while (*++v) putchar(fopen(*v, \"r\") ? 'y' : 'n'); }");
    sandbox.run("connexcc a.c; mkdir open; touch open/file private; ln -s file open/near; ln -s ../private open/far");
    let paths = "open/file open/near open/far open/../private private";
    assert_eq!(
        sandbox.run(&format!("connex-sim a.out --dir open -- {paths} 2>said")),
        "yynnn"
    );
    assert_contains(
        &sandbox.read("said"),
        "may not reach \"private\"; allow it with --dir",
    );
    assert_eq!(
        sandbox.run(&format!("connex-sim a.out -- {paths} 2>said")),
        "nnnnn"
    );
}

#[test]
fn guards_can_be_lifted() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "a.c",
            "int *volatile null; int main(int c, char **v) { return *null & (c - 1); }",
        )
        .run("connexcc -O0 a.c");
    assert_contains(&sandbox.fail("connex-sim a.out", 125), "null dereference");
    sandbox.run("connex-sim a.out --no-guards");
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "int down(volatile char *up) { volatile char own[4000]; return own[0] = *up, down(own) + *up; }
        int main(void) { return down(\"\"); }",
    );
    for machine in ["connex", "rv32im"] {
        let line = format!("connexcc --machine {machine} a.c; connex-sim a.out");
        assert_contains(&sandbox.fail(&line, 125), "stack overflow: store");
    }
}

#[test]
fn static_data_must_leave_room_for_the_stacks() {
    let sandbox = Sandbox::new();
    sandbox
        .write("more.c", "char more[505 << 20];")
        .write(
            "a.c",
            "#include <stdlib.h>\nchar big[MIB << 20];\nvoid *volatile heap;
            int main(void) { return heap = malloc(2 << 20), heap != 0; }",
        )
        .run("connexcc -DMIB=446 a.c; connex-sim a.out");
    for (options, room) in [
        ("-DMIB=505 more.c --machine rv32im", "only 1008 MiB"),
        ("-DMIB=448", "only 447 MiB"),
    ] {
        let line = format!("connexcc a.c {options}; connex-sim a.out");
        assert_contains(&sandbox.fail(&line, 1), room);
    }
    sandbox.run("connex-sim a.out --no-guards");
}
