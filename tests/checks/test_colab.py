from checks.colab import relevant_pins


def test_only_the_pins_that_bear_on_the_project_are_taken_from_a_whole_freeze():
    freeze = [
        "# a comment",
        "array_record==0.8.3\n",
        "google-colab @ file:///colab.tar.gz",
        "jax-cuda12-plugin==0.7.2",
        "Jinja2==3.1.6",
        "tensorflow==2.21.0",
        "torch==2.11.0+cu130",
    ]
    needed = ["array-record==0.10.0", "jinja2==3.1.7", "av==19.2.0"]
    assert relevant_pins(freeze, needed) == [
        "array_record==0.8.3",
        "jax-cuda12-plugin==0.7.2",
        "Jinja2==3.1.6",
        "tensorflow==2.21.0",
    ]
