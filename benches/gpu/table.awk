# Makes a Markdown table from lines of `WHO LABEL N MICROSECONDS`.
BEGIN {
  split("column_inline column_call solve_level_last solve_level_first triad dot jacobi loop_chain deep_copy", names)
  for (at in names) is_headline[names[at]] = 1
  baseline["column_inline"] = baseline["column_call"] = "column"
  baseline["jacobi_managed"] = "jacobi"
  baseline["deep_copy_changed"] = "deep_copy"
  # The fewest bytes that a step moves, for each of n * n.
  bytes["column_inline"] = bytes["column_call"] = 84
  bytes["solve_level_last"] = bytes["solve_level_first"] = 1536
  bytes["triad"] = bytes["transposed"] = bytes["long_columns"] = 24
  bytes["dot"] = bytes["jacobi"] = bytes["jacobi_managed"] = bytes["stencil_3d"] = 16
  bytes["loop_chain"] = 40
  bytes["array_syntax"] = bytes["physics"] = 32
  bytes["row_sums"] = 8
  bytes["shallow_water"] = 48
  bytes["red_black"] = 24
  bytes["transpose"] = 8
  bytes["tree_sum"] = bytes["host_sum"] = 4
}
$1 == "differs" { notes = notes "\ngfortran and fortlift print different answers for " $2 " at n=" $3; next }
# Keeps each row's samples in order, and their median.
{
  key = $1 SUBSEP $2 SUBSEP $3
  for (at = ++samples[key]; at > 1 && sample[key, at - 1] > $4 + 0; at--) sample[key, at] = sample[key, at - 1]
  sample[key, at] = $4 + 0
  time[key] = sample[key, int((samples[key] + 1) / 2)]
}
$1 == "fortlift" && samples[key] == 1 { label[++rows] = $2; size[rows] = $3; if ($3 + 0 > largest[$2]) largest[$2] = $3 + 0 }
function cell(value, format) { return value ? sprintf(format, value) : "" }
END {
  per_microsecond = 2 * 2 ^ 30 / time["port", "copy_1GiB", 0]
  print "| Row | n | fortlift | Port | Tuned | gfortran | Port / ours | Ours / best | Bandwidth |"
  print "| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
  for (row = 1; row <= rows; row++) {
    name = label[row]; n = size[row]; hand = name in baseline ? baseline[name] : name
    ours = time["fortlift", name, n]; port = time["port", hand, n]; tuned = time["tuned", hand, n]
    gfortran = time["gfortran", name, n]; best = tuned && tuned < port ? tuned : port
    share = n == largest[name] ? 100 * bytes[name] * n * n / ours / per_microsecond : 0
    printf "| %s | %d | %.1f | %s | %s | %s | %s | %s | %s |\n", name, n, ours, cell(port, "%.1f"), cell(tuned, "%.1f"),
      cell(gfortran, "%.0f"), cell(port / ours, "%.2f"), cell(best ? ours / best : 0, "%.2f"), cell(share, "%.0f%%")
    if (name in is_headline && n == largest[name] && gfortran) { count++; over_port += log(port / ours); over_gfortran += log(gfortran / ours) }
  }
  printf "\nA device-to-device copy moves %.2f TB/s.\n", per_microsecond / 1e6
  if (count) printf "Geometric mean of %d large rows: %.2f times the port, %.1f times gfortran.\n", count, exp(over_port / count), exp(over_gfortran / count)
  print notes
}
