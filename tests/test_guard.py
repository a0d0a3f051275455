"""Dangling reads and over-reads are caught, with the right lines, and correct code is left alone."""

import pytest

pytestmark = pytest.mark.needs("compiler")
OPENCV = pytest.mark.needs("opencv")
GPU = pytest.mark.needs("gpu", "cuda-headers")


def main(*lines):
    """The first statement is on line 2."""
    return "\n".join(["int main() {", *lines, "}"])


def lines(result):
    assert result.fault, result
    return result.fault.lines


@pytest.mark.parametrize("count", [3, 2_000_000])
def test_grown_vector_read_inside_libtorch(run, count):
    result = run(
        "cpp",
        main(
            f"std::vector<float> v({count}); at::set_num_threads(4);",
            f"auto t = torch::from_blob(v.data(), {{{count}}});",
            "v.push_back(1);",
            "std::cout << t.add(1).size(0);",
        ),
    )
    assert lines(result) == {2: "allocated", 3: "borrowed", 4: "freed", 5: "read after that"}
    assert "inside libtorch" in result.fault.detail


@OPENCV
def test_temporary_tensor_read_inside_opencv(run):
    result = run(
        "cpp",
        main(
            "cv::Mat m(3, 5, CV_32F, torch::ones({3, 5}).data_ptr()), out;",
            "cv::blur(m, out, {3, 3});",
        ),
    )
    assert lines(result) == {2: "allocated, freed", 3: "read after that"}
    assert "inside OpenCV" in result.fault.detail


def test_sizes_of_a_dead_tensor(run):
    result = run("cpp", main("auto sizes = torch::ones({3, 5}).sizes();", "return sizes[0] != 3;"))
    assert lines(result) == {2: "allocated, freed", 3: "read after that"}


@pytest.mark.parametrize(
    ("made", "used"),
    [
        ("torch::from_blob(a, {3})", "make().sum();"),
        pytest.param("cv::Mat(1, 3, CV_32F, a)", "cv::sum(make());", marks=OPENCV),
    ],
)
def test_dead_stack_array(run, made, used):
    result = run(
        "cpp", f"auto make() {{\nfloat a[3] = {{1, 2, 3}};\nreturn {made};\n}}\n{main(used)}"
    )
    assert result.outcome == "use-after-free"
    assert "borrowed" in lines(result)[3]
    assert lines(result)[6] == "read after that"


@pytest.mark.parametrize(
    ("owner", "misuse"),
    [
        ("std::vector<float> v(10);", "torch::from_blob(v.data(), {11}).sum();"),
        ("std::vector<float> v(10);", "return v[10] > 0;"),
        ("auto t = torch::ones({10});", "torch::from_blob(t.data_ptr(), {11}).sum();"),
        pytest.param("cv::Mat m(3, 3, CV_8U);", "return m.data[9];", marks=OPENCV),
        pytest.param(
            "cv::Mat m(375, 1242, CV_8UC3);",
            "torch::from_blob(m.data, {375, 1242, 3}).sum();",
            marks=OPENCV,
        ),
    ],
)
def test_over_read(run, owner, misuse):
    result = run("cpp", main(owner, misuse))
    assert result.outcome == "out-of-bounds"
    assert list(lines(result)) == [2, 3]


def test_write_into_padding_is_found_when_the_block_is_freed(run):
    result = run("cpp", main("auto t = torch::ones({10});", "t.data_ptr<float>()[10] = 1;"))
    assert result.outcome == "out-of-bounds"
    assert "Byte 40" in result.fault.detail


def test_deleter_that_frees_what_the_owner_frees(run):
    source = main("float* p = (float*)malloc(12);", "torch::from_blob(p, {3}, free);", "free(p);")
    assert lines(run("cpp", source)) == {2: "allocated", 3: "borrowed, freed", 4: "freed again"}


@OPENCV
def test_correct_programs_run_clean(run):
    result = run(
        "cpp",
        """
        torch::Tensor copied() { float a[3] = {1, 2, 3}; auto t = torch::from_blob(a, {3}); return t.clone(); }
        float total(const torch::Tensor& t) { return t.sum().item<float>(); }
        int main() {
          torch::NoGradGuard no_grad; torch::InferenceMode inference; torch::manual_seed(0);
          float local[2] = {4, 5};
          auto borrowed = torch::from_blob(local, {2});
          std::cout << total(copied()) << " " << total(borrowed) << " " << total(borrowed);
          for (int width : {1, 7, 33, 101}) for (int type : {CV_8UC1, CV_8UC3, CV_16UC3, CV_32FC3}) {
            cv::Mat m(13, width, type, cv::Scalar::all(9)), out;
            for (int how : {cv::INTER_NEAREST, cv::INTER_LINEAR, cv::INTER_AREA, cv::INTER_CUBIC})
              for (cv::Size to : {cv::Size(51, 17), cv::Size((width + 1) / 2, 7)}) cv::resize(m, out, to, 0, 0, how);
            if (m.channels() == 3) cv::cvtColor(m, out, cv::COLOR_BGR2RGB), cv::cvtColor(m, out, cv::COLOR_BGR2GRAY);
            cv::GaussianBlur(m, out, {5, 5}, 1); cv::medianBlur(m, out, 3); cv::flip(m, out, 1);
            cv::transpose(m, out); m.convertTo(out, CV_32F); cv::erode(m, out, {}); cv::mean(m);
            cv::warpAffine(m, out, cv::getRotationMatrix2D({3, 3}, 20, 1), m.size());
            std::vector<cv::Mat> planes; cv::split(m, planes); cv::merge(planes, out);
          }
          torch::conv2d(torch::rand({1, 3, 33, 47}), torch::rand({5, 3, 3, 3})).matmul(torch::rand({45, 7}));
          std::thread([] { total(copied()); }).join();
        }
        """,
    )
    assert (result.fault, result.printed, result.caveat) == (None, "6 9 9", "")


def test_says_when_blocks_went_unguarded(run):
    result = run("cpp", main("std::vector<std::vector<int>> many(40000, std::vector<int>(3));"))
    assert result.fault is None
    assert "were not guarded" in result.caveat


def test_python_names_the_callers_line_after_a_return(run):
    result = run(
        "python",
        """
        import ctypes, numpy as np
        def make():
            array = np.arange(5, dtype=np.float32)
            return np.frombuffer((ctypes.c_float * 5).from_address(array.ctypes.data), np.float32)
        print(make().sum())
        """,
    )
    assert lines(result) == {3: "allocated", 4: "freed", 5: "read after that"}
    assert "inside NumPy" in result.fault.detail


def test_python_over_read(run):
    source = "import numpy as np\na = np.ones(5)\nnp.lib.stride_tricks.as_strided(a, (6,)).sum()"
    assert lines(run("python", source)) == {2: "allocated", 3: "read out of bounds"}


@GPU
@pytest.mark.parametrize("count", [3, 2_000_000])
def test_dangling_read_inside_the_cuda_driver(run, count):
    source = main(
        f"auto t = torch::from_blob(std::vector<float>({count}).data(), {{{count}}});", "t.cuda();"
    )
    result = run("cpp", source, needs=("gpu",))
    assert lines(result) == {2: "allocated, borrowed, freed", 3: "read after that"}


@GPU
@pytest.mark.parametrize("use", ["t.sum().item<float>();", "t.cpu();"])
def test_freed_device_block(run, use):
    source = main(
        "float* p; cudaMalloc(&p, 400);",
        "auto t = torch::from_blob(p, {100}, torch::kCUDA);",
        "cudaFree(p);",
        use,
    )
    result = run("cpp", f"#include <cuda_runtime.h>\n{source}", needs=("gpu",))
    assert result.outcome == "use-after-free", result.fault
    assert list(lines(result)) == [3, 4, 5, 6]


@GPU
@pytest.mark.needs("nvcc")
def test_cuda_program_uploading_a_freed_vector(run):
    source = main(
        "float *host = std::vector<float>(999).data(), *device;",
        "cudaMalloc(&device, 3996);",
        "cudaMemcpy(device, host, 3996, cudaMemcpyHostToDevice);",
    )
    result = run("cuda", f"#include <vector>\n{source}")
    assert lines(result) == {3: "allocated, freed", 5: "read after that"}
    assert "inside the CUDA driver" in result.fault.detail
