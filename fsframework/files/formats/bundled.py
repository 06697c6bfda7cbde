"""The small data sets that come with scikit-learn."""

from fsframework.files.tables.table import Table

BUNDLED_TASKS = {
    "breast_cancer": "classes",
    "diabetes": "regression",
    "digits": "classes",
    "iris": "classes",
    "wine": "classes",
}


def read_bundled(name: str, target: tuple[str, ...]) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = bunch.frame
    frame.index += 1
    if BUNDLED_TASKS[name] == "classes":
        frame["target"] = bunch.target_names[frame["target"]]
    if [column.strip().lower() for column in target] not in ([], ["target"]):
        return Table(frame, name, row_word="row")
    return Table(frame, name, row_word="row", target=("target",), task=BUNDLED_TASKS[name])
