/* The commands besides `record`. argv[0] is the command's name; each returns the exit status. */
#pragma once

int run_command(int argc, char **argv);
int report_command(int argc, char **argv);
int annotate_command(int argc, char **argv);
int branches_command(int argc, char **argv);
int pipeline_command(int argc, char **argv);
int machine_command(int argc, char **argv);
int memory_command(int argc, char **argv);
int heap_command(int argc, char **argv);
int stat_command(int argc, char **argv);
int events_command(int argc, char **argv);
int diff_command(int argc, char **argv);
int compare_command(int argc, char **argv);
int export_command(int argc, char **argv);
int explain_command(int argc, char **argv);
