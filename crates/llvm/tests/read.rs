//! What valid modules are read as.

use wavefold_ir::{Module, ParamAttributes, Value, Verifier};
use wavefold_llvm::{read, read_linked};

const TEXT: &str = include_str!("data/constructs.ll");
const BITCODE: &[u8] = include_bytes!("data/constructs.bc");
const PRINTED: &str = include_str!("data/constructs.txt");
const LIBRARY: &[u8] = include_bytes!("data/library.bc");

fn printed(text: &str) -> String {
    read(text.as_bytes()).unwrap().to_string()
}

fn check_constructs(module: &Module) {
    assert_eq!(module.to_string(), PRINTED);
    assert_eq!((module.code_object_version, module.opencl_version), (Some(6), Some([2, 0])));
    let kernel = module.functions.iter().find(|function| function.is_kernel).unwrap();
    assert_eq!(kernel.attribute("amdgpu-flat-work-group-size"), Some("1,64"));
    assert_eq!(kernel.attribute("alwaysinline"), Some(""));
    assert_eq!(kernel.metadata[0].0, "reqd_work_group_size");
    assert_eq!(*kernel.metadata[0].1, ["64", "1", "1"]);
    let [input, output, _, by_reference] = &kernel.params[..] else { panic!("there are 4 parameters") };
    assert_eq!((input.name.as_str(), input.align), ("in", Some(16)));
    assert_eq!(input.attributes, ParamAttributes::NO_ALIAS | ParamAttributes::READ_ONLY);
    assert_eq!((output.attributes, by_reference.pointee), (ParamAttributes::IN_REGISTER, Some((12, 2))));
}

#[test]
fn text_and_bitcode_give_the_same_module() {
    check_constructs(&read(TEXT.as_bytes()).unwrap());
    check_constructs(&read(BITCODE).unwrap());
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let without_comment = TEXT.split_once('\n').unwrap().1;
    for text in [
        TEXT.replace('\n', "\r\n"),
        TEXT.replace('\n', "\r"),
        format!("\u{feff}{TEXT}"),
        TEXT.replace("  ", "\t").replace('\n', " ; a comment, with \" and }\n").replace(", i", " ,\n /* another */ i"),
        without_comment.replace("\n  ", " "),
        TEXT.trim_end().to_owned(),
    ] {
        check_constructs(&read(text.as_bytes()).unwrap());
    }
}

#[test]
fn typed_pointers_and_undeclared_intrinsics_are_read() {
    let text = "%node = type { %node*, float }
        define float @f(%node addrspace(1)* %p, float (float)* %g) {
          %a = alloca [2 x float]
          %field = getelementptr %node, %node addrspace(1)* %p, i32 0, i32 1
          %x = load float, float addrspace(1)* %field
          %y = call float @llvm.exp2.float(float %x)
          ret float %y
        }";
    let expected = "function float @f(ptr addrspace(1) %0, ptr %1) {
b0:
  %2 = alloca ptr addrspace(5) 8, detail 2
  %3 = addrspacecast ptr %2
  %4 = ptroffset ptr addrspace(1) %0, 8
  %5 = load float %4, align 4
  %6 = call float @llvm.exp2.float, %5
  return %6
}
";
    assert_eq!(printed(text), expected);
}

#[test]
fn the_newest_syntax_is_read() {
    let text = r#"target triple = "amdgpu9.42-amd-amdhsa"
        define float @f(float) denormal_fpenv(dynamic, float: preservesign|ieee) "uniform-work-group-size" {
          fadd float %0, f0x3FB8AA3B
            #dbg_value(float %2, !1, !DIExpression(), !2)
          %4000000000 = fmul float %2, -inf
          ret float %4000000000
        }"#;
    assert!(printed(text).contains("%1 = fadd float %0, 0x3fb8aa3b\n  %2 = fmul float %1, 0xff800000\n  return %2"));
    let function = &read(text.as_bytes()).unwrap().functions[0];
    assert_eq!(function.attribute("denormal-fp-math"), Some("dynamic"));
    assert_eq!(function.attribute("denormal-fp-math-f32"), Some("preserve-sign,ieee"));
}

#[test]
fn linking_takes_only_what_is_used() {
    let text = "declare i32 @triple(i32)
        define i32 @helper(i32 %x) { %y = call i32 @triple(i32 %x) ret i32 %y }";
    let module = read_linked(text.as_bytes(), &[LIBRARY], false, &mut Default::default()).unwrap();
    let defined = module.functions.iter().filter(|function| !function.is_declaration());
    assert_eq!(defined.map(|function| function.name.as_str()).collect::<Vec<_>>(), ["helper", "triple", "helper.2"]);
    assert_eq!(module.globals[0].data, [3]);

    let error = read_linked(b"declare void @unused()", &[LIBRARY], false, &mut Default::default()).unwrap_err();
    assert_eq!(error.to_string(), "in library 1: the type `fp128` is not supported");
    assert_eq!(
        read_linked(b"", &[TEXT], false, &mut Default::default()).unwrap_err().to_string(),
        "in library 1: this is not LLVM bitcode"
    );
}

#[test]
fn text_and_bitcode_give_the_same_lines() {
    for input in [&include_bytes!("data/lines.ll")[..], include_bytes!("data/lines.bc")] {
        assert!(read(input).unwrap().lines.places.is_empty());
        let module = read_linked(input, &[] as &[&[u8]], true, &mut Verifier::default()).unwrap();
        let (kernel, lines) = (&module.functions[0], &module.lines);
        let describe = |value: &Value| {
            lines.at(kernel.positions[value.0 as usize]).map_or(String::new(), |place| {
                let [folder, name] = lines.files[place.file as usize].each_ref().map(|text| text.escape_ascii());
                format!("{folder}/{name}:{}:{}", place.line, place.column)
            })
        };
        assert_eq!(
            Vec::from_iter(kernel.layout.iter().map(describe)),
            ["/src/main.cl:4:9", "/src/main.cl:4:9", "", "/include/scale, (fast).h:21:0", "/src/main.cl:6:5", ""]
        );
    }
}
